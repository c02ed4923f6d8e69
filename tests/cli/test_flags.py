import pytest

from seqkit import InputError, settings
from seqkit.cli.flags import parse_flags


def train(line, *more):
    return parse_flags("seqkit train translator", settings.Translator, [*line.split(), *map(str, more)])


def translate(line):
    return parse_flags("seqkit translate", settings.Translate, ["--model", "m", *line.split()])


@pytest.fixture
def config(tmp_path):
    def write(content):
        path = tmp_path / "run.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def test_flags_give_the_same_settings_as_python():
    assert train("--train a b --out o --batch-tokens 64 --learning-rate 1e-3") == settings.Translator(
        train=["a", "b"], out="o", batch_tokens=64, learning_rate=0.001
    )


def test_text_stays_text():
    made = train("--train [a] --out null --langs no-en --wandb true --wandb-name 2024 --wandb-group null")
    assert (made.train, made.out, made.langs) == (["[a]"], "null", "no-en")
    assert (made.wandb, made.wandb_name, made.wandb_group) == ("true", "2024", "null")


def test_a_repeated_list_flag_loses_no_file():
    assert train("--train a --train b --out o").train == ["a", "b"]


def test_booleans_are_bare():
    assert (translate("").json, translate("").split) == (False, True)
    assert (translate("--json --no-split").json, translate("--json --no-split").split) == (True, False)


def test_spellings_of_a_sweep():
    made = train("--train=a_b --out=x=y_z --label_smoothing=0.2 --wandb_artifact=False --dropout=None")
    assert made == settings.Translator(train=["a_b"], out="x=y_z", label_smoothing=0.2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--baem 2", "no flag --baem. Did you mean --beam?"),
        ("--no-splt", "Did you mean --no-split?"),
        ("--batch=2", "Did you mean --batch-size?"),
        ("--zzz", "--help lists"),
        ("--beam wide", "--beam must be a whole number from 1 to 1,024, not 'wide'"),
        ("--alpha nan", "--alpha must be a number"),
        ("--beam", "expected one argument"),
        ("--beam 2 text.en", "'text.en' belongs to no flag"),
        ("--json text.en", "--json must be true or false"),
    ],
)
def test_mistakes_in_flags(line, message):
    with pytest.raises(InputError) as error:
        translate(line)
    assert message in str(error.value)


def test_missing_flags_are_named_together():
    with pytest.raises(InputError, match="--train and --out must be given"):
        train("")


def test_yaml_values_follow_the_field_and_not_their_look(config):
    path = config(
        "\ufefftrain: [a, 2024]\r\nout: no\nlearning-rate: 1e-3\nwandb: 007\nwandb_artifact: yes\n"
        "valid:\ndropout: null\nwandb_name: 'null'\nwandb_tags: solo"
    )
    assert train("--config", path) == settings.Translator(
        train=["a", "2024"],
        out="no",
        learning_rate=0.001,
        wandb="007",
        wandb_artifact=True,
        wandb_name="null",
        wandb_tags=["solo"],
    )


def test_flags_override_the_file_wherever_they_stand(config):
    path = config("train: [a, b]\nout: o\nseed: 5\nepochs: 3\npatience: 2\n")
    assert train("--seed 7 --config", path, "--train", "c", "--minutes", 10) == settings.Translator(
        train=["c"], out="o", seed=7, minutes=10, patience=2
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seed: 1\nlerning_rate: 1", "line 2: there is no setting lerning_rate. Did you mean learning_rate?"),
        ("seed: 1\nseed: 2", "line 2: seed is set twice"),
        ("\n\nseed: -1", "line 3: --seed must be"),
        ("seed: [1, 2]", "line 1: --seed must be"),
        ("out:", "line 1: --out must be a path"),
        ("train: {a: b}", "nested"),
        ("train: &loop [*loop]", "nested"),
        ("seed: 1\n\tout: x", "line 2"),
        ("- a\n- b", "`key: value`"),
        (b"out: \xff", "UTF-8"),
    ],
)
def test_mistakes_in_yaml_name_the_file(config, content, message):
    with pytest.raises(InputError, match=r"run\.yaml") as error:
        train("--config", config(content))
    assert message in str(error.value)
