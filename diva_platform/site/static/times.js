// Times in the reader's own zone.
const TIME = new Intl.DateTimeFormat(undefined, {
  year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short",
});

export const localTime = (time) => TIME.format(new Date(time));

// The server's messages write a time like 2027-06-25 21:59 UTC, or with an offset like +0200.
export const withLocalTimes = (text) => text.replace(
  /(\d{4}-\d\d-\d\d) (\d\d:\d\d) (?:UTC|([+-]\d\d)(\d\d))/g,
  (_, day, time, hours, minutes) => localTime(`${day}T${time}${hours ? `${hours}:${minutes}` : "Z"}`),
);

export function localizeTimes() {
  for (const time of document.querySelectorAll("time")) time.textContent = localTime(time.dateTime);
}
