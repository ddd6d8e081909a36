"""The page with a keyboard, on a phone, and as a link."""

import random

from report_page import *
from selenium.webdriver.common.keys import Keys

SEED = int(os.environ.get("NMT_TEST_SEED", 1))
STEPS = 12 * EFFORT
CONTROLS = "a, button, input, select, canvas, tr[tabindex]"
# All that can be seen of a view: its text, its controls and its pictures.
VIEW = """const all = selector => [...document.querySelectorAll(selector)];
    const digest = canvas => new Uint32Array(
        canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height).data.buffer)
        .reduce((hash, pixel) => Math.imul(hash, 31) + pixel | 0, 0);
    return [...all('nav, #title, section').map(node => node.innerText), all('a').map(a => a.hash),
            all('select, input').map(control => [control.value, control.checked]),
            all('canvas').map(digest)];"""
# Takes numbers from 0 to 1: for the kind of control, which of them, and what to do with it.
OPERATE = """const [kind, which, how, done] = arguments;
    const pick = (list, share) => list[Math.floor(share * list.length)];
    const kinds = ['main a', 'button[aria-disabled=false]', 'select', 'input', 'canvas',
                   'tr[tabindex]'];
    const control = pick(document.querySelectorAll(pick(kinds, kind)), which);
    const press = key => control.dispatchEvent(new KeyboardEvent('keydown', {key}));
    control.focus();
    if (control.options) {
        control.value = pick(control.options, how).value;
        control.dispatchEvent(new Event('change'));
    } else if (control.type === 'search') {
        control.value = pick(['e', 'lib', 'a&b=c #?%', ''], how);
        control.dispatchEvent(new Event('input'));
    } else if (control.getContext) {
        ['ArrowDown', pick(['ArrowDown', 'ArrowLeft', 'End'], how), 'Enter'].forEach(press);
    } else {
        control.click();
    }
    requestAnimationFrame(() => done(document.activeElement !== document.body));"""


@pytest.fixture
def phone(page):
    page.be_phone(True)
    yield page
    page.be_phone(False)


@pytest.mark.parametrize("snapshot", some(detail, container))
def test_tab_reaches_every_control_and_leaves_it(page, snapshot):
    show(page, snapshot(), fragment="#?sites.row=1&heap.row=1&category=Code&zoom=1.1")
    count = page.run(
        "const controls = [...document.querySelectorAll(arguments[0])];"
        "window.visits = [];"
        "addEventListener('focusin', event => visits.push(controls.indexOf(event.target)));"
        "return controls.length",
        CONTROLS,
    )
    assert count > 100
    page.press(Keys.TAB * (count + 1))
    assert page.run("return visits")[:count] == list(range(count))
    assert page.run("return document.activeElement.closest('main')") is None


def test_keys_work_in_a_table_and_keep_the_focus(page):
    show(page, jvm())
    page.click("#sites tbody tr")
    row = page.focused()
    assert row[0] == "sites" and page.all("#sites .details")
    page.press(Keys.ENTER)
    assert page.focused() == row and not page.all("#sites .details")

    page.run("window.kept = []; onkeydown = event => kept.push(event.defaultPrevented)")
    top = page.run("return scrollY")
    page.press(Keys.PAGE_DOWN)
    wait_until(lambda: page.run("return scrollY") > top)
    page.driver.switch_to.active_element.send_keys(Keys.CONTROL, "f")
    assert page.run("return kept") == [False] * 3

    page.focus("#ledger .pager button", "Next")
    page.press(Keys.ENTER * 5)
    assert page.focused() == ["ledger", "Next"]
    assert re.match(r"\d+–(\d+) of \1 rows", page.text("#ledger .pager"))
    page.focus("#sites th button", "Allocations")
    page.press(Keys.SPACE)
    assert page.focused() == ["sites", "Allocations"]
    page.focus("#sites input")
    page.press("lib", "jvm")
    page.settle()
    assert page.fragment().endswith("search=libjvm")
    page.back()
    assert "search" not in page.fragment()


def test_zoom_and_figures_need_no_mouse(page):
    (tables,) = show(page, detail())["processes"]
    page.focus("#flame canvas")
    page.press(Keys.DOWN * 20, Keys.RIGHT)
    assert page.text("#tooltip").startswith("parse_header\nLive malloc\n2,000,000 B")
    page.press(Keys.ENTER)
    assert page.text("#flame [role=status] b") == "2,000,000 B"
    assert page.focused() == ["flame", "Flame graph"]

    page.click("nav input")
    page.choose("flame", "Weigh by", "Live blocks")
    assert page.text("#flame [role=status] b") == "2,000"
    page.focus("#flame canvas")
    page.press(Keys.ENTER)
    assert page.texts("#flame .crumbs button")[-1] == "suite"
    page.click("nav input")

    page.choose("timeline", "Show", "Live malloc")
    page.focus("#timeline canvas")
    page.press(Keys.HOME, Keys.END, Keys.ENTER)
    live = tables["total"]["malloc"]["bytes"]
    assert f"Live malloc\n{live:,} B" in page.text("#timeline .interval")
    page.focus("#map canvas")
    page.press(Keys.ENTER)
    lowest = next(region for region in tables["regions"] if region["committed"])
    assert int(page.text("#map .details").split()[0], 16) == int(lowest["start"], 16)


def test_a_view_is_in_its_address(page):
    show(page, container(), scale="KB")
    first = page.run(VIEW)
    page.click("#processes tbody tr", "145")
    page.click("#ledger tbody tr", "Code")
    page.choose("flame", "Weigh by", "Reserved")
    page.search("flame", "cod")
    page.frame(0.5, 1, click=True)
    fragment = page.fragment()
    assert re.fullmatch(
        r"#flame\?process=145&category=Code&weight=reserved&search=cod&zoom=[\d.]+", fragment
    )
    view = page.run(VIEW)

    page.click("nav input")
    assert page.fragment().endswith(fragment.removeprefix("#flame") + "&bytes=1")
    assert page.total("ledger")["Resident"].endswith(" B")
    page.back()
    page.driver.refresh()
    assert page.run(VIEW) == view != first
    for _ in range(5):
        page.back()
    assert page.run(VIEW) == first

    page.open(page.path, fragment)
    assert page.run(VIEW) == view
    assert 0 < page.box("#flame")["top"] - page.box("nav")["bottom"] < 20


@pytest.mark.parametrize(
    "snapshots", some([container], [detail], [sampled], [jvm], [oom_kill], [census, detail])
)
def test_any_view_survives_back_and_a_reload(page, snapshots):
    command = "diff" if len(snapshots) == 2 else "report"
    page.open(written(command, *(snapshot() for snapshot in snapshots)))
    numbers = random.Random(f"{SEED} {snapshots[0].__name__}")
    trail = [("", page.run(VIEW))]
    for step in range(STEPS):
        if step == STEPS - 40:
            page.forget_history()
        has_focus = page.driver.execute_async_script(OPERATE, *(numbers.random() for _ in range(3)))
        assert has_focus and not page.text("#address-notice"), page.fragment()
        trail.append((page.fragment(), page.run(VIEW)))
        if step % 4 == 3:
            page.driver.refresh()
            assert page.run(VIEW) == trail[-1][1], page.fragment()
    views = dict(trail)
    assert len(views) > STEPS / 2
    for _ in range(min(STEPS // 3, 20)):
        page.back()
        assert page.run(VIEW) == views[page.fragment()], page.fragment()


def test_a_mangled_address_opens_and_says_what_it_ignores(page):
    show(page, detail())
    usual = page.text("main")
    for fragment, named in [
        ("#nowhere", "#nowhere"),
        ("#?process=1&category=No%20such&weight=", "process=1, category=No such, weight="),
        ("#?zoom=1.999&holder=0.1&time=-1&cause=99", "zoom=1.999, holder=0.1, time=-1, cause=99"),
        ("#?sites.page=1e9&sites.sort=x&map.row=NaN", "sites.page=1e9, sites.sort=x, map.row=NaN"),
        ("#%E0%A4%A&&__proto__=1&bytes=maybe", "__proto__=1, bytes=maybe"),
    ]:
        page.driver.get(page.path.as_uri() + fragment)
        page.settle()
        assert page.text("#address-notice").endswith(named)
        assert page.text("main") == usual
    page.click("#ledger tbody tr", "Code")
    assert page.fragment() == "#ledger?category=Code" and not page.text("#address-notice")
    page.open(page.path, "#sites")
    assert page.focused()[0] == "sites" and not page.text("#address-notice")


def fits(phone):
    return phone.run(
        "return document.documentElement.scrollWidth === 390 &&"
        "    [...document.querySelectorAll('td')]"
        "        .every(cell => cell.getBoundingClientRect().right <= 390)"
    )


def test_a_phone(phone):
    show(phone, jvm(), fragment="#?zoom=1.9&sites.row=1&map.row=1&events.row=1&time=1")
    assert len(phone.texts("#flame .crumbs button")) == 5
    assert fits(phone)
    show(phone, container(), fragment="#?process=144&heap.row=1")
    assert fits(phone)
    show(phone, detail())
    phone.click("nav a", "Sites")
    assert phone.box("nav")["bottom"] <= phone.box("#sites h2")["top"] < 100
    assert f"{8 * MIB:,} B" in phone.text("#sites tbody tr")

    assert phone.tap("#flame canvas", 0.5, 40).startswith("_start\nLive malloc")
    assert "Resident" in phone.tap("#timeline canvas", 0.9, 100)
    assert "Resident" in phone.text("#timeline .interval")
    assert " B, " in phone.tap("#ledger .part", 0.5, 10)
    assert phone.text("nav .chip").startswith("Category: peaks")
