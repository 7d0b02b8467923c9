"""The command line. Each command passes typed parameters to the library, and imports heavy dependencies lazily."""

import gc
import logging
import os
import pkgutil
import sys
from importlib import import_module

import click

from sentwise.cli.interrupts import InterruptHandler
from sentwise.errors import MissingExtraError, SentwiseError, escape_control_characters

# Modules and rows are many small objects without reference cycles, so frequent garbage collection is wasted work.
_GC_THRESHOLD = 50_000
# The module of the commands that are run most often.
_TEXT_MODULE = "text"


class _LazyGroup(click.Group):
    """A group that imports the `COMMANDS` of this package's modules only until it has the requested command."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module_name in sorted(_list_modules(), key=lambda name: (name != cmd_name, name != _TEXT_MODULE)):
            if cmd_name in self.commands:
                break
            self._register_commands(module_name)
        return super().get_command(ctx, cmd_name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        for module_name in _list_modules():
            self._register_commands(module_name)
        return super().list_commands(ctx)

    def _register_commands(self, module_name: str) -> None:
        for command in getattr(import_module(f"{__name__}.{module_name}"), "COMMANDS", ()):
            _set_short_help(command)
            self.add_command(command)


def _list_modules() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


def _set_short_help(command: click.Command) -> None:
    """Use the first paragraph of each command's help as its summary, which click would truncate to one line."""
    first_paragraph = (command.help or "").split("\n\n")[0]
    command.short_help = command.short_help or " ".join(first_paragraph.split())
    for subcommand in getattr(command, "commands", {}).values():
        _set_short_help(subcommand)


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 110},
)
@click.version_option(package_name="sentwise")
def cli() -> None:
    """Find where sentences end and where their facts begin."""


class _EscapingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escape_control_characters(super().format(record))


def _configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_EscapingFormatter())
    logger = logging.getLogger("sentwise")
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False


def main() -> None:
    """Run the command in `sys.argv`. A user error is one line on standard error, without a traceback."""
    _configure_logging()
    gc.set_threshold(_GC_THRESHOLD)
    # Idle OpenBLAS threads would compete with the model's threads for CPU time.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's default allocator reserves a gigabyte of address space, which counts towards a memory limit.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    interrupt_handler = InterruptHandler()
    try:
        sys.exit(cli(standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort, KeyboardInterrupt:
        sys.exit(interrupt_handler.exit_code)
    except (SentwiseError, MissingExtraError, OSError) as error:
        sys.exit(escape_control_characters(f"sentwise: {error}"))
    except MemoryError:
        sys.exit("sentwise: out of memory: divide the largest document into several, or raise the memory limit")
    finally:
        # Triton, which torch loads, reports every frozen object of its own as a leak on standard error.
        if "triton" not in sys.modules:
            gc.freeze()  # Otherwise the interpreter traverses every object several times when it exits.
