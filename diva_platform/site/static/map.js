// The viewer's map. At zoom 0, one unit is one pixel of the page.
export const map = L.map("map", { crs: L.CRS.Simple, minZoom: -7, maxZoom: 3, zoomSnap: 0, zoomDelta: 0.5, attributionControl: false });

export const point = (x, y) => L.latLng(-y, x);
export const boundsOf = ({ width, height }) => L.latLngBounds(point(0, 0), point(width, height));
