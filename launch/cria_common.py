"""What the CRIA paper's tables and figures share: one cell for each data set."""

from collections.abc import Sequence

from jaxcrowd.errors import InputError
from jaxcrowd.experiments.cria import SETTINGS
from launch.common import Sweep, launch, run_cell


def launch_setting(
    name: str,
    description: str | None,
    setting: str,
    argv: Sequence[str] | None,
    *,
    data: Sequence[str] = ("scene_sim",),
) -> int:
    """Runs `configs/cria_DATA_SETTING.py` for each of `--data`; writes `NAME.md` and figures."""

    def run(sweep: Sweep) -> None:
        if sweep.args.tune:
            raise InputError("the CRIA experiments have no grid for --tune")
        sections = []
        for crowd in sweep.args.data.split(","):
            folder = sweep.args.workdir / crowd
            methods = run_cell(f"cria_{crowd}_{setting}", folder, sweep.overrides)
            sections.append(f"## {crowd}\n\n{SETTINGS[setting].table_fn(methods)}")
            sweep.write_figure(f"{name}_{crowd}.png", SETTINGS[setting].figure_fn(methods))
        sweep.write_table(f"{name}.md", "\n\n".join(sections))

    return launch(name, description, run, argv, data=data)
