from datetime import UTC, datetime, time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from newsvec.errors import InputError
from tests.support.alerts import SECRET, watchlists

SHEET = '[[watch]]\nspreadsheet = "names.csv"\nmin_sources = 3\n'


def read(folder, text):
    return watchlists(folder, text).current().watches


def test_a_watch_takes_the_defaults_above_it_and_its_name_as_its_only_name(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK", SECRET)
    watches = read(
        tmp_path,
        """\ufeffmin_sources = 4
        notify = "json://127.0.0.1:9/${HOOK}"
        [[watch]]
        name = "Example Motors, Inc."
        [[watch]]
        name = "Floods"
        any = []
        theme = "flood"
        country = ["France"]
        min_sources = 1
        notify = []
        digest = "7pm"
        """,
    )
    motors, floods = watches.values()
    assert (motors.names, motors.min_sources) == (("Example Motors",), 4)
    assert [each.address for each in motors.receivers] == [f"json://127.0.0.1:9/{SECRET}"]
    assert SECRET not in repr(motors)
    assert (floods.names, floods.receivers, floods.digest) == ((), (), time(19))
    assert "FR" in floods.include["country"]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("min_sorces = 2", "Try min_sources"),
        ("min_sources = 0", "whole number"),
        ("min_sources = true", "whole number"),
        ("any = [1]", "text in quotes"),
        ('any = ["?"]', "takes words"),
        (f'any = ["json://{SECRET}@127.0.0.1:9"]', "takes words"),
        ('country = "Atlantis"', "no country"),
        ('digest = "25:00"', "time of day"),
        ("digest = 7.3", "time of day"),
        ('timezone = "../Mars"', "name of a zone"),
        (f'notify = ["nosuch://{SECRET}"]', "address 1"),
        ('notify = ["json://127.0.0.1:9/${NO_SUCH_VARIABLE}"]', "NO_SUCH_VARIABLE is not set"),
        (f"notify = json://{SECRET}", "not TOML"),
        ("min_sources =\xa02", "no-break space"),
        ("any = [\u201cA\u201d]", "curly quote"),
    ],
)
def test_a_mistake_names_its_line_and_no_secret(tmp_path, capsys, mistake, cause):
    text = f'[[watch]]\nname = "A"\nmin_sources = 1\n\n[[watch]]\nname = "B"\n{mistake}\n'
    with pytest.raises(InputError, match=f"watch.toml, line 7: .*{cause}") as caught:
        read(tmp_path, text)
    assert SECRET not in str(caught.value) + "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", r"line 1: begin each watch"),
        ('\n[watch]\nname = "A"', r"line 2: begin each watch"),
        ('\n[[watches]]\nname = "A"', "line 2: .*Try watch"),
        ('\n[[watch]]\nany = ["A"]', "line 2: this watch needs a name"),
        ('[[watch]]\nname = "A"\n[[watch]]\nname = "A"', "line 4: there is already"),
        ('[[watch]]\nname = "A"\ncountry = "France"', "line 2: list the names in any"),
        ("a = " + "[" * 5000, "nests too deeply"),
        (SHEET, "names.csv cannot be read"),
    ],
)
def test_a_file_of_the_wrong_shape_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_any_text_gives_watches_or_a_message(tmp_path):
    keys = st.sampled_from(["name", "any", "watch", "digest", "language", "spreadsheet", "x.y"])
    values = st.sampled_from(['"a"', '""', "1", "[]", "[[]]", "{}", "07:30:00", '"\\u0000"', "["])
    lines = st.just("[[watch]]") | st.builds("{} = {}".format, keys, values)

    @given(st.lists(lines, max_size=5))
    def check(some):
        try:
            assert read(tmp_path, "\n".join(some))
        except InputError as error:
            assert str(tmp_path) in str(error)  # noqa: PT017

    check()


@pytest.mark.parametrize(
    "sheet",
    [
        'name,aliases,exclude\n"Example Motors, Inc.",ExMo; Exemplar,derby\nŻabka,,\n',
        "\ufeffClients\r\n\r\nCompany;Alias 1;Alias 2;Exclusions\r\nExample Motors, Inc.;ExMo;"
        "Exemplar;derby\r\n;;;\r\n Żabka ;N/A;;\r\n",
        "Exclude\tName\tAlias\n\tExample Motors, Inc.\tExMo\n"
        "derby\tExample Motors, Inc.\tExemplar, Ltd\n\tŻabka\t\n",
    ],
)
def test_a_spreadsheet_gives_a_watch_for_each_name_however_it_is_saved(tmp_path, sheet):
    (tmp_path / "names.csv").write_bytes(sheet.encode())
    motors, shop = read(tmp_path, SHEET).values()
    assert (motors.names, motors.exclude) == (("Example Motors", "ExMo", "Exemplar"), ("derby",))
    assert (shop.names, shop.min_sources) == (("Żabka",), 3)


def test_a_workbook_is_read_and_can_name_no_address(tmp_path):
    book = Workbook()
    for row in (["Clients"], ["Name", "Min sources", "notify"], ["ExMo", 5, "json://127.0.0.1:9"]):
        book.active.append(row)
    book.save(tmp_path / "names.xlsx")
    [watch] = read(tmp_path, SHEET.replace("csv", "xlsx")).values()
    assert (watch.names, watch.min_sources, watch.receivers) == (("ExMo",), 5, ())


@pytest.mark.parametrize(
    ("row", "cause"),
    [(",C", "the name is missing"), ("#N/A,", "the name is missing"), ("C,#REF!", ".*error #REF!")],
)
def test_a_bad_row_names_its_line(tmp_path, row, cause):
    (tmp_path / "names.csv").write_text(f"name,aliases\nA,B\n{row}\n")
    with pytest.raises(InputError, match=f"names.csv, line 3: {cause}"):
        read(tmp_path, SHEET)


def test_an_edit_of_either_file_takes_effect_and_a_bad_one_changes_nothing(tmp_path):
    sheet = tmp_path / "names.csv"
    sheet.write_text("name\nA\n")
    lists = watchlists(tmp_path, SHEET)
    sheet.write_text("name\nA\nB\n")
    assert list(lists.current().watches) == ["A", "B"]
    (tmp_path / "watch.toml").write_text("[[watch")
    assert (list(lists.current().watches), "line 1" in lists.problem) == (["A", "B"], True)
    (tmp_path / "watch.toml").write_text('[[watch]]\nname = "C"')
    assert (list(lists.current().watches), lists.problem) == (["C"], None)


def test_a_digest_keeps_its_local_hour_when_the_clocks_change(tmp_path):
    text = '[[watch]]\nname = "A"\ndigest = 07:30:00\ntimezone = "Europe/Warsaw"'
    [watch] = read(tmp_path, text).values()
    due = [watch.last_digest_time(datetime(2026, 3, day, 6, tzinfo=UTC)) for day in (28, 29)]
    assert [f"{each:%d %H:%M}" for each in due] == ["27 06:30", "29 05:30"]


def names_in(folder, sheet):
    (folder / "names.csv").write_text(sheet, "utf-8")
    return list(read(folder, SHEET))


SPEND = 'no,name,aliases,spend\n1,ExMo,,"$1,200.50"\n2,Velm,,300\n'


@pytest.mark.parametrize(
    "footer",
    [
        ",Total,,1500.5",
        ',RAZEM,,"1 500,50"',
        ",Retail Total,,1500.5\n,Grand Total,,",
        ",Total:,2,",
        ",Total (2),,",
        ",Total suppliers: 2,,",
        "Total,2,,",
        ",(2 rows),,",
        ",Source: the ledger,,\n,Exported on 5 March 2024,,\n,Page 1 of 1,,",
    ],
)
def test_totals_and_notes_are_no_watches(tmp_path, footer):
    assert names_in(tmp_path, SPEND + footer) == ["ExMo", "Velm"]


def test_each_groups_total_is_left_out(tmp_path):
    sheet = "name,spend\nA,5\nB,6\nTotal,11\nC,1\nD,3\nTotal,4\nTotal,15\n"
    assert names_in(tmp_path, sheet) == list("ABCD")


@pytest.mark.parametrize(
    ("rows", "names"),
    [
        ("3,Total,TotalEnergies,1500.5", ["Total"]),
        ("3,Total,Total,", ["Total"]),
        ("3,Total,,20\n4,Acme,,", ["Total", "Acme"]),
        ("3,Total SE,,20", ["Total SE"]),
        ("3,TotalEnergies,,1500.5", ["TotalEnergies"]),
        (",Total Wine & More,,\n,Page Group,,\n,360,,", ["Total Wine & More", "Page Group", "360"]),
    ],
)
def test_a_company_with_a_name_like_a_footer_is_watched(tmp_path, rows, names):
    assert names_in(tmp_path, SPEND + rows) == ["ExMo", "Velm", *names]


@pytest.mark.parametrize(
    "rows", ["3,Total,,20", ",Total,,\n,Source: the ledger,,", ",Total,,\n,A,,\n,Total,,\n,B,,"]
)
def test_a_row_that_may_be_a_total_or_a_company_is_refused(tmp_path, rows):
    with pytest.raises(InputError, match=r"'Total' may be a sum.*aliases"):
        names_in(tmp_path, SPEND + rows)
