from playwright.sync_api import expect

from tests.browser.driving import button, messages, post
from tests.provider import overflow, stall


def test_switch_to_chinese_covers_the_page_and_what_arrives_live(page, provider):
    button(page, "简体中文").click()
    expect(page.locator("html")).to_have_attribute("lang", "zh-hans")
    page.get_by_role("radio", name="标准 + 换窗").check()
    provider.script(stall("Half a reply"))
    post(page, "你好")
    expect(page.locator("#draft")).to_contain_text("Half")
    button(page, "停止").click()
    expect(page.get_by_text("已停止。")).to_be_visible()

    provider.always(overflow())
    button(page, "继续").click()
    expect(page.locator(".callout.error")).to_contain_text("请为会话设置更小的窗口。")

    button(page, "English").click()
    expect(page.locator(".callout.error")).to_contain_text("Give the session a smaller window.")
    expect(messages(page, "user")).to_have_text(["你好"])
