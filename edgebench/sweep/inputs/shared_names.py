"""In a run with setups, one name must stand for one source or one model in all of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from edgebench.darknet.tree import Tree
from edgebench.store.records.run import SourceRef
from edgebench.sweep.inputs.models import Model
from edgebench.sweep.inputs.run_files import unique_name


def of_sources(
    sources: Sequence[tuple[SourceRef, Tree]], earlier: Sequence[SourceRef]
) -> Iterator[tuple[SourceRef, Tree]]:
    """Give a source the name that it has in an earlier setup, or else a name that is free."""
    known = list(earlier)
    for ref, tree in sources:
        same = next((each for each in known if each.sha256 == ref.sha256), None)
        name = unique_name(ref.name, [each.name for each in known])
        known.append(same or ref.model_copy(update={"name": name}))
        yield known[-1], tree


def of_models(
    models: Sequence[Model], earlier: Sequence[Model], cfg_is_patched: bool
) -> Iterator[Model]:
    """Do the same for models. As in any sweep, a name means the first source's copy of a cfg."""

    def is_same(a: Model, b: Model) -> bool:
        by_name = a.ref.name_in_source and not cfg_is_patched
        cfgs = (a.ref.file, a.ref.data_files) == (b.ref.file, b.ref.data_files)
        places = (a.ref.name_in_source, a.ref.origin) == (b.ref.name_in_source, b.ref.origin)
        return a.ref.weights == b.ref.weights and places and bool(by_name or cfgs)

    taken = [each.ref.name for each in earlier]
    for model in models:
        if same := next((each for each in earlier if is_same(model, each)), None):
            yield same
        else:
            taken.append(unique_name(model.ref.name, taken))
            yield replace(model, ref=model.ref.model_copy(update={"name": taken[-1]}))
