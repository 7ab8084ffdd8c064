from playwright.sync_api import expect

from tests.accounts.people import PASSWORD


def test_a_member_is_invited_joins_signs_in_again_and_is_removed(server, page, new_page, axe):
    page.get_by_role("link", name="Account").click()
    page.get_by_label("Who it is for").fill("A colleague")
    page.get_by_role("button", name="Make an invitation").click()
    link = page.get_by_label("Send them this link").input_value()
    axe(page)

    member = new_page(server, signed_in=False)
    member.goto(link)
    axe(member)
    member.get_by_label("Username").fill("colleague")
    for field in member.get_by_label("Password").all():
        field.fill(PASSWORD)
    member.get_by_role("button", name="Join").click()
    member.get_by_role("link", name="Account").click()
    member.get_by_role("button", name="Sign out").click()
    member.get_by_label("Username").fill("colleague")
    member.get_by_label("Password").fill(PASSWORD)
    member.get_by_role("button", name="Sign in").click()
    expect(member.get_by_test_id("composer")).to_be_visible()

    page.goto("/accounts/")
    page.get_by_role("link", name="Remove").click()
    page.get_by_role("button", name="Remove and delete").click()
    expect(page.get_by_text("colleague has been removed")).to_be_visible()
    member.reload()
    expect(member.get_by_role("heading", name="Sign in")).to_be_visible()
