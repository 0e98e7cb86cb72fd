"""An inconclusive comparison says why it is inconclusive."""

from tests.support import showcase


def compare(lab, *more, **options):
    for day, label in enumerate("ab"):
        case = showcase.case(50, "GPU=1", layers=2, seed=day, **options)
        showcase.store(lab.results, label, [case], day=day)
    return lab.run("compare", "a", "b", "--json", *more).json


def test_a_noisy_comparison_says_how_many_launches_would_settle_it(lab):
    result = compare(lab, "--offset", 0, noise=0.1)
    assert result["summary"] == (
        "Too noisy to tell whether b differs from a (1 case: 1 inconclusive); "
        f"about {result['cases'][0]['launches_needed']} launches would settle it."
    )


def test_an_offset_is_not_blamed_for_noise(lab):
    result = compare(lab, noise=0.1)
    assert result["cases"][0]["limited_by"] == "offset"
    assert result["summary"].startswith("Too noisy to tell whether b differs from a")


def test_a_single_launch_is_not_called_noisy(lab):
    summary = compare(lab, launches=1)["summary"]
    assert summary == "Too few launches to tell whether b differs from a (1 case: 1 inconclusive)."
