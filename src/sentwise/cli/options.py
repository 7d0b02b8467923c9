"""Options that several commands share, and the functions that combine them."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sentwise.io.formats import FORMATS
from sentwise.io.storage.filesystems import is_url
from sentwise.io.storage.locking import lock_directory
from sentwise.jobs.runner import ReadConfig
from sentwise.marking.messages import DELIMITER

if TYPE_CHECKING:
    from sentwise.boundaries.segmenter import Segmenter

type Decorator = Callable[[Any], Any]


class _LocalPath(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if is_url(value):
            self.fail("expected a local path, not a URL", param, ctx)
        return super().convert(value, param, ctx)


LOCAL_PATH = _LocalPath(path_type=Path)


def combine_options(*decorators: Decorator) -> Decorator:
    """Return one decorator that applies all `decorators`. `--help` lists their options in this order."""

    def apply_decorators(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply_decorators


def group_options(name: str, factory: Callable[..., object], *decorators: Decorator) -> Decorator:
    """Return a decorator that adds several options to a command, which receives them as one object.

    Args:
        name: The command parameter that receives the object.
        factory: Creates the object. It receives each option's value as a keyword argument, named by its destination.
        decorators: The options. They cannot contain another group.
    """
    add_options = combine_options(*decorators)
    destinations = [str(parameter.name) for parameter in add_options(click.Command(name)).params]

    def decorate_command(command: Callable[..., object]) -> Any:
        @wraps(command)
        def invoke_command(**parameters: object) -> object:
            group_values = {destination: parameters.pop(destination) for destination in destinations}
            return command(**parameters, **{name: factory(**group_values)})

        return add_options(invoke_command)

    return decorate_command


def make_list_parser[Item](
    parse_item: Callable[[str], Item] | type[str] = str,
) -> Callable[..., tuple[Item | str, ...]]:
    """Return a click callback that splits a comma-separated value, and converts each item with `parse_item`."""

    def parse_list(_context: click.Context, _option: click.Parameter, value: str | None) -> tuple[Item | str, ...]:
        try:
            return tuple(parse_item(item.strip()) for item in (value or "").split(",") if item.strip())
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return parse_list


def parse_output(_context: click.Context, _option: click.Parameter, value: str | None) -> Path | str | None:
    """Convert `value` to a `Path`, unless that would corrupt a URL or drop the trailing slash of a directory."""
    if value is None or is_url(value) or value.endswith("/"):
        return value
    return Path(value)


def _lock_output_directory(context: click.Context, _option: click.Parameter, directory: Path | None) -> Path | None:
    """Lock `directory` until the command ends, except in a distributed launch, whose processes share it."""
    if directory and "LOCAL_RANK" not in os.environ and not context.resilient_parsing:
        context.with_resource(lock_directory(directory))
    return directory


def _parse_fields(_context: click.Context, _option: click.Parameter, names: tuple[str, ...]) -> object:
    """Return None for no `names`, a string for one, and a tuple for several."""
    if len(names) == 1:
        return names[0]
    return names or None


@dataclass(frozen=True, kw_only=True)
class SegmenterOptions:
    """The values of `--segmenter` and `--abbreviations`."""

    segmenter: str | None
    abbreviations: Sequence[str]

    @property
    def model_paths(self) -> list[str]:
        """The paths that the options name, which the output must not overwrite."""
        return [self.segmenter] if self.segmenter else []

    def load_segmenter(self) -> Segmenter:
        from sentwise.boundaries.segmenter import Segmenter

        return Segmenter(self.segmenter, abbreviations=self.abbreviations)


inputs = click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
output_file = click.option(
    "-o",
    "--output",
    metavar="PATH",
    callback=parse_output,
    help="Output file. Its extension selects the format. Default: standard output.",
)
make_output_directory_option = partial(
    click.option, "-o", "--output", type=LOCAL_PATH, metavar="DIR", callback=_lock_output_directory
)
output_directory = make_output_directory_option(required=True, help="Output directory.")
encoding = click.option("--encoding", default="utf-8", help="Text encoding of the input files.")
on_error = click.option(
    "--on-error",
    type=click.Choice(["stop", "skip"]),
    default="stop",
    help="Action on an invalid record. Skipped records are saved.",
)
field = click.option(
    "--field",
    multiple=True,
    callback=_parse_fields,
    help="Field or column that contains the text, such as page.body. Repeatable.  [default: text]",
)
source_options = combine_options(
    click.option("--format", type=click.Choice(list(FORMATS)), help="Input format. Default: inferred from each file."),
    click.option("--exclude", multiple=True, metavar="GLOB", help="Files or subdirectories to ignore. Repeatable."),
    click.option("--follow-symlinks", is_flag=True, help="Follow symbolic links that lead out of an input directory."),
)
read_options = combine_options(field, group_options("read_config", ReadConfig, source_options, encoding, on_error))
seed = click.option("--seed", default=0, help="Random seed.")
device = click.option(
    "--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", help="auto selects a GPU if there is one."
)
splitter_device = click.option("--device", default="cpu", help="cpu, cuda or cuda:N.")
threads = click.option("--threads", type=int, help="Inference threads. Default: one per CPU core.")
delimiter = click.option("--delimiter", default=DELIMITER, help="Delimiter string.")
presplit = click.option(
    "--presplit", is_flag=True, help="Treat each line of a text file, or each record, as one sentence."
)
model = click.option("--model", metavar="DIR", help="Splitter directory written by train or bootstrap.")
min_confidence = click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Minimum confidence of a fact. Default: the threshold stored with the model.",
)
# For the groups whose class extends `SegmenterOptions`.
ungrouped_segmenter_options = combine_options(
    click.option("--segmenter", metavar="DIR", help="Segmenter directory written by train-segmenter."),
    click.option(
        "--abbreviations", metavar="A.,B.", callback=make_list_parser(), help="Words that never end a sentence."
    ),
)
segmenter_options = group_options("segmenter_config", SegmenterOptions, ungrouped_segmenter_options)
