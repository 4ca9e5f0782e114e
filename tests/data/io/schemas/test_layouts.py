"""The field's layouts, read with no map. Each holds the same three trials of one participant."""

import numpy as np
import pytest

from intertemporal.data import read_choices
from intertemporal.errors import InputError

EXPECTED_TRIALS = [[10, 0, 20, 7, 1], [15, 0, 20, 30, 0], [5, 0, 25, 90, np.nan]]
FILES = {
    "hBayesDM": "subjID\tdelay_later\tamount_later\tdelay_sooner\tamount_sooner\tchoice\n"
    "p1\t7\t20\t0\t10\t1\np1\t30\t20\t0\t15\t0\np1\t90\t25\t0\t5\tNA\n",
    "Vincent's toolbox": "A\tDA\tB\tDB\tR\r10\t0\t20\t7\tB\r15\t0\t20\t30\tA\r5\t0\t25\t90\t",
    "DARC": "RA,DA,PA,RB,DB,PB,R\n10,0,1,20,7,1.0,1\n15,0,1,20,30,1,0\n5,0,1,25,90,1,\n",
    "tempodisco": '"","id","val_imm","val_del","del","imm_chosen"\n'
    '"1","p1",10,20,7,FALSE\n"2","p1",15,20,30,TRUE\n"3","p1",5,25,90,NA\n',
    "beezdiscounting": "id,ss_amount,ll_amount,delay,choice\np1,10,20,7,1\np1,15,20,30,0\n"
    "p1,5,25,90,\n",
    "ADOpy": "t_ss,t_ll,r_ss,r_ll,response\n0,7,10,20,1\n0,30,15,20,0\n0,90,5,25,\n",
    "Ericson et al.": "Subject,R,X1,T1,X2,T2,LaterOptionChosen\np1,0,10,0,20,7,1\n"
    "p1,1,15,0,20,30,0\np1,1,5,0,25,90,\n",
}


@pytest.fixture
def read_text(tmp_path):
    def read_text(text, unit="days", **options):
        (tmp_path / "p1.txt").write_bytes(text.encode())
        return read_choices(tmp_path / "p1.txt", unit, **options)

    return read_text


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("transform", [str, lambda text: "Our study\n\n" + text.lower()])
def test_layout_detection(read_text, name, transform):
    choices = read_text(transform(FILES[name]))
    np.testing.assert_equal(choices.frame.iloc[:, 1:6].to_numpy(), EXPECTED_TRIALS)
    assert (choices.participants, choices.layout) == (["p1"], name)
    assert name in repr(choices)


@pytest.mark.parametrize("name", FILES)
def test_layout_requires_delay_unit(read_text, name):
    with pytest.raises(InputError, match="no default unit"):
        read_text(FILES[name], None)


def test_layout_and_coding_propagate(read_text):
    choices = read_text(FILES["tempodisco"])
    for derived in (
        choices.to_unit("weeks"),
        choices.participant("p1"),
        choices.select("delay_later > 7"),
    ):
        assert (derived.layout, derived.coding) == ("tempodisco", "FALSE = later, TRUE = sooner")


def test_later_overrides_layout_coding(read_text):
    choices = read_text(FILES["hBayesDM"], later=0)
    assert choices.frame.chose_later.tolist()[:2] == [0, 1]
    assert choices.coding == "0 = later, 1 = sooner"


def test_column_map_completes_layout(read_text):
    text = FILES["beezdiscounting"].replace("id,", "id,who,front,").replace("p1,", "p1,x,2,")
    choices = read_text(text, columns={"participant": "who", "delay_sooner": "front"})
    assert choices.frame.iloc[0, :6].tolist() == ["x", 10, 2, 20, 7, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            FILES["DARC"].replace("1.0", "0.5"),
            "row 2, column 'PB': 0.5 marks a reward with a probability",
        ),
        (FILES["hBayesDM"].replace("subjID", "site"), "cannot tell which"),
        (FILES["beezdiscounting"].replace("id,", "site,"), "cannot tell which"),
        (FILES["hBayesDM"].replace("15\t0", "15\t2"), "row 3.*'2' is not 1"),
        (FILES["Ericson et al."].replace("LaterOptionChosen", "x"), "Ericson.*LaterOptionChosen"),
        (FILES["tempodisco"].replace('""', "del_imm", 1), "'del_imm'.*looks like a sooner delay"),
        ("id,A,DA,B,DB,R\n1,1,0,2,7,1\n2,1,0,2,7,1\n", "'participant': 'id'"),
        ("id,x,y\n1,7,0.5\n", "read_indifference"),
        ("Title\n\ndel,indiff\n7,0.5\n", "read_indifference"),
    ],
)
def test_incomplete_layout_raises(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)


def test_where_selects_certain_trials(read_text):
    choices = read_text(FILES["DARC"].replace("1.0", "0.5"), where={"PA": 1, "PB": 1})
    assert (len(choices), choices.n_skipped) == (2, 1)


def test_mixed_layouts_raise(tmp_path):
    for name in ("tempodisco", "beezdiscounting"):
        (tmp_path / f"{name}.csv").write_text(FILES[name])
    with pytest.raises(InputError, match="Read each layout by itself"):
        read_choices(tmp_path, "days")
