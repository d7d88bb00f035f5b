"""The HTML page, as a browser shows it."""

import pytest
from browser import CHROMIUM, Browser
from harness import cuvet, program
from logs import audited, finding, lines, nasty_log, start, summary, support

AUDIT = (
    support("/l/libgood.so", None, T4="native", L4="native"),
    support("/l/libgood.so", "fine()", T4="native", L4="jit"),
    support("/l/libnew.so", None, T4="fails", L4="partial"),
    support("/l/libnew.so", "alpha()", T4="fails", L4="native"),
    support("/l/libnew.so", "beta()", T4="fails", L4="missing"),
    audited("kernel", symbol="_Z4betav", kernel="beta()", object="/l/libnew.so", registers=162),
    audited("finding", rule="no-kernel-image", device="T4", object="/l/libnew.so", fix="add sm_75"),
    audited(
        "finding",
        rule="stub-kernel",
        device="L4",
        kernel="beta()",
        object="/l/libnew.so",
        message="it only traps",
    ),
)
NAMES = "#rows .row > :first-child"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs chromium, which scripts/setup installs on Debian; Ubuntu's is a snap")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    """Opens the page of a log. Afterwards, it must have raised nothing and fetched nothing."""
    page = tmp_path / "report.html"

    def show(log, address=""):
        (tmp_path / "log").write_bytes(log if isinstance(log, bytes) else lines(*log).encode())
        assert cuvet("report", "--format=html", "--log-file", page, tmp_path / "log").code < 2
        browser.open(page.as_uri() + address)
        return browser

    yield show
    browser.settle()
    assert not browser.seen("Runtime.exceptionThrown") and not browser.seen("Log.entryAdded")
    fetched = [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")]
    assert fetched == [page.as_uri()]


def kernels(page):
    return page.texts("#rows .kernel")


def test_the_matrix_puts_the_worst_first(show):
    page = show(AUDIT)
    assert page.texts("#head > *") == ["Kernel", "T4", "L4"]
    assert kernels(page) == ["alpha()", "beta()", "fine()"]
    assert page.texts("#rows .cell") == (
        "fails partial fails native fails missing native native native jit".split()
    )
    assert page.texts("#totals .tag") == ["1 error", "1 warning", "0 notes"]
    page.click(NAMES)
    assert kernels(page) == ["fine()"]


def test_filters(show):
    page = show(AUDIT)
    for name, value, wanted in [
        ("show", "error", ["alpha()", "beta()"]),
        ("rule", "stub-kernel", ["beta()"]),
        ("rule", "no-kernel-image", ["alpha()", "beta()"]),
        ("object", "/l/libgood.so", ["fine()"]),
        ("search", "LIBNEW traps", ["beta()"]),
        ("search", "nothing like it", []),
    ]:
        page.select(name, value)
        assert kernels(page) == wanted, value
        assert page.evaluate("document.getElementById('empty').hidden") == bool(wanted)
        page.select(name, "")
    page.select("device", "L4")
    page.select("show", "warning")
    assert (kernels(page), page.texts("#rows .cell")) == (["beta()"], ["partial", "missing"])


def test_the_address_holds_the_filters(show):
    page = show(AUDIT, "#tab=findings&device=L4&rule=no-such-rule")
    assert page.texts("#shown") == ["1 of 2 findings"]
    page.click("#tabs [value=matrix]")
    assert page.evaluate("location.hash") == "#tab=matrix&device=L4"


def test_a_kernel_shows_its_own_findings_and_its_librarys(show):
    page = show(AUDIT)
    page.click("#rows .row:nth-child(3) .cell:last-child")
    own, inherited = page.texts("#detail .card")
    assert "it only traps" in own and "add sm_75" in inherited
    assert "162" in page.texts("#detail td")


def test_a_stub_is_not_blamed_on_its_librarys_missing_images(show):
    page = show([*AUDIT, support("/l/libnew.so", "gamma()", T4="stub")], "#search=gamma")
    page.click("#rows .kernel")
    assert page.texts("#detail h2") == ["gamma()"] and not page.texts("#detail .card")


def test_a_finding_shows_its_numbers_and_its_fix(show):
    stack = [{"function": "forward", "file": "ops.cu", "line": 88}]
    page = show([finding(rank, actual=2**62 + 1, stack=stack) for rank in (0, 1)])
    assert page.texts("#rows .cell") == ["grid-too-large"] * 2
    page.click("#detail .link")
    page.click("#rows .row")
    facts = dict(zip(page.texts(".card dt"), page.texts(".card dd"), strict=True))
    assert (facts["Actual"], facts["Limit"]) == ("4,611,686,018,427,387,905", "65,535")
    assert (page.texts(".fix"), facts["Ranks"]) == (["Fix: put this dimension on grid.x"], "0-1")
    assert facts["Launch"] == "<<<(1, 65536, 1), (256, 1, 1), 0>>>"
    assert facts["Stack"] == "forward ops.cu:88"


def test_a_clean_run_says_so_and_what_it_did_not_see(show):
    page = show([start(dry_run=True), summary(unchecked=["a device-side launch"])])
    assert page.texts("#empty") == ["No findings."]
    assert "a device-side launch" in page.texts("#detail li")
    assert "not executed" in page.texts("#detail")[0]


def test_names_stay_text_whatever_bytes_they_hold(show):
    page = show(nasty_log())
    wanted = "</script><img src=x onerror=alert(1)>\\u001b[2J\\u000a\\u202e\\xff{0}[a](b)"
    assert kernels(page) == [wanted]
    for selector in ("#rows .kernel", "#tabs [value=findings]", "#rows .row", "#detail .link"):
        page.click(selector)
        assert not page.texts("img")
        assert "\u202e" not in page.evaluate("document.body.innerText")


def test_a_real_audits_findings_join_its_rows(browser, tmp_path):
    page = tmp_path / "audit.html"
    flags = ("--target", "t4,h100", "--kernels", "--format=html", "--log-file", page)
    assert cuvet("audit", *flags, program("audit_pairs.o")).code == 1
    browser.open(page.as_uri())
    assert kernels(browser) == ["add_pairs(float2*)"]
    assert browser.texts("#rows .cell") == ["fallback", "native"] * 2
    browser.click("#rows .kernel")
    assert {"no-kernel-image", "atomic-unsupported"} <= set(browser.texts(".card b"))
    assert "sm_90 cubin" in browser.texts("#detail td")


def test_forty_thousand_kernels(show):
    devices = dict.fromkeys(["T4", "A100", "L4", "H100"], "native")
    rows = [support("libbig.so", f"k{n:05}<{'x' * 99}>()", **devices) for n in range(40000)]
    page = show(rows)
    assert page.texts("#shown") == ["40,000 of 40,000 kernels"]
    page.click("#rows .kernel")
    page.press("End")
    assert page.texts("#detail h2")[0].startswith("k39999") and len(kernels(page)) < 100
    assert kernels(page)[-1].startswith("k39999")
    page.press("/")
    page.type("k1234")
    assert [name[:6] for name in kernels(page)] == [f"k1234{n}" for n in range(10)]
