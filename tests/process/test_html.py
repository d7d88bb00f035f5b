"""The HTML page, as a browser shows it."""

import pytest
from browser import CHROMIUM, Browser
from harness import cuvet, program
from logs import audited, finding, lines, memory, nasty_log, start, summary, support, verdict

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
    assert not page.texts("img") and "onerror" in page.texts("svg .capacity")[-1]
    assert "\u202e" not in page.evaluate("document.body.innerText")
    page.click("#tabs [value=matrix]")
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
    assert browser.texts(".audit .tag") == ["fails", "ok"]
    browser.click("#tabs [value=matrix]")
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


def is_shown(page, selector):
    return page.evaluate(f"document.querySelector('{selector}').checkVisibility()")


def test_a_check_opens_on_its_verdicts(show):
    page = show([verdict("T4", "fails", "out of memory"), verdict("L4", "ok", "fits"), finding()])
    assert is_shown(page, "#verdicts") and not is_shown(page, "#list")
    assert page.texts(".headline") == ["Fails on T4. Runs on L4. "]
    assert page.texts(".verdicts tr")[1:] == ["T4failsout of memory findings", "L4okfits "]
    page.click(".reason .link")
    assert is_shown(page, "#list") and page.evaluate("location.hash") == "#tab=findings&device=T4"


def test_an_audits_rows_open_into_libraries(show):
    def part(result, library):
        return audited("part", device="T4", result=result, input="a.whl", library=library)

    page = show(
        [
            verdict("T4", "fails", "no code", input="a.whl", unseen="1 .cu source"),
            part("fails", "a.whl/libnew.so"),
            part("ok", "a.whl/libgood.so"),
            verdict("T4", "ok", "lacks a kernel", input="b.whl", caveat=True),
            support("a.whl/libnew.so", "alpha()", T4="fails"),
        ]
    )
    assert page.texts(".headline") == ["1 input fails on some GPU. 1 input runs on all. "]
    assert page.texts(".subject .tag") == ["fails", "ok*"]
    assert page.texts(".remarks li") == [
        "T4: no code",
        "Not seen: 1 .cu source",
        "T4: lacks a kernel",
    ]
    page.click(".subject .link")
    assert page.texts(".subject th") == ["▾a.whl", "libnew.so", "libgood.so", "b.whl"]
    page.click(".subject .link:not([aria-expanded])")
    assert kernels(page) == ["alpha()"]


def test_memory_is_plotted_against_each_cards_capacity(show):
    stack = [{"function": "step", "file": "/src/train.py", "line": 9}]
    refused = {"point": [20, 3, 14 << 30], "bytes": 2 << 30, "blocks": 1, "stack": stack}
    small = memory(0, "T4", 2, 14, 14, refused=refused)
    page = show([small, memory(1, "L4", 2, 14, 16, 4, capacity=22 << 30)])
    assert page.texts("text.capacity") == ["T4 15.0 GiB", "L4 22.0 GiB"]
    assert page.texts("text.exceeded") == ["T4 15.0 GiB"]
    assert page.texts(".refusal") == ["× No room for 2.0 GiBstep train.py:9"]
    assert page.texts(".memory:last-child tr") == [
        "8.0 GiBstep train.py:41",
        "8.0 GiBother places",
        "512 MiBcontext and code (an estimate)",
    ]
    held, capacity = (
        page.evaluate(
            f"(box => [box.y, box.y + box.height])"
            f"(document.querySelector('.memory:last-child path.{name}').getBBox())"
        )
        for name in ("area", "capacity")
    )
    assert (held[1] - held[0]) / (held[1] - capacity[0]) == pytest.approx(16.5 / 22, abs=0.005)


def test_a_live_run_is_plotted_against_its_targets(show):
    targets = [{"name": "T4", "capacity": 15 << 30}, {"name": "A100", "capacity": 40 << 30}]
    run = memory(0, "H100", *range(21), dry_run=False, capacity=80 << 30, targets=targets)
    page = show([run])
    assert page.texts("text.capacity") == ["T4 15.0 GiB", "A100 40.0 GiB", "H100 80.0 GiB"]
    assert page.texts("text.exceeded") == ["T4 15.0 GiB"]
    assert "seconds since the first allocation" in page.texts("svg text")


@pytest.mark.parametrize("tab", ["verdicts", "matrix", "findings"])
def test_no_cell_is_cut(show, tab):
    name = "at::native::reduce<" + ", ".join(["at::native::Op<float, double>"] * 30) + ">(int)"
    log = [
        each
        for device in ("T4", "A100 SXM4 80GB", "A10", "RTX 4090", "H100 SXM 80GB", "B200", "L4")
        for each in (
            verdict(device, "fails", "why " * 60),
            finding(device=device, rule="cooperative-too-large", kernel=name, message="so " * 70),
        )
    ]
    page = show(log, f"#tab={tab}")
    cells = "[...document.querySelectorAll('.row *, #list, #verdicts, #verdicts :not(svg *)')]"
    seen = f"{cells}.filter(each => each.clientWidth)"
    is_too_low = "e.matches('.row *') && e.scrollHeight > e.clientHeight"
    is_cut = f"e => e.scrollWidth > e.clientWidth || {is_too_low}"
    assert page.evaluate(f"{seen}.length") > 20
    assert page.evaluate(f"{seen}.filter({is_cut}).map(each => each.outerHTML)") == []
