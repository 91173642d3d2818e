from playwright.sync_api import expect

from tests.fixtures.archives import as_text, files_of


def test_an_organizer_downloads_the_archive_and_chooses_what_it_gives_away(visit, organizer, contest):
    page = visit(f"/{contest.address}/organize", organizer)
    form = page.get_by_role("form", name="The archive for the paper")

    def download():
        with page.expect_download() as started:
            form.get_by_role("button", name="Download the archive").click()
        assert started.value.suggested_filename == f"{contest.name}-archive.zip"
        return files_of(started.value.path().read_bytes())

    files = download()
    assert "leaderboards/practice/shout.tex" in files and "VELLUM" not in as_text(files)
    expect(form).to_contain_text("This gives away the names and groups of hidden items")
    form.get_by_label("Unreleased phases").check()
    form.get_by_label("The hidden truth").check()
    assert "VELLUM" in as_text(download())
    page.get_by_role("link", name="audit log").first.click()
    expect(page.get_by_role("row").filter(has_text="export-archive")).to_have_count(2)
