"""A replay as a picture or a film, by Matplotlib. assets/paint.js paints the same layers."""

import io

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import Affine2D
from PIL import Image

from rad.bevwarp.state import TTC_LIMIT
from rad.errors import RadError
from rad.physics.frames import DT
from rad.report.drawing import (
    EGO,
    FAILURE,
    GROUND,
    LATCHED,
    LOG,
    SCORES,
    VIEW,
    Boxes,
    Drawing,
    Lines,
    Take,
)
from rad.report.plots import COLOURS, MUTED, styled
from rad.report.staging import Bev

_WIDTH, _MARGIN = 4.8, 0.15  # inches, of each take
_HEIGHT = 6.15
_POINTS_PER_METRE = 72 * _WIDTH / VIEW[0]
_CORNERS = np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j]) / 2
_HOLD = 1500  # milliseconds on the last frame


class Film:
    """What stands still is painted once, and each frame adds what moves."""

    def __init__(self, drawing: Drawing, bev: Bev, title: str) -> None:
        self._drawing, self._bev, self._title = drawing, bev, title
        self._steps = max(len(take.speed) for take in drawing.takes)

    def png(self, seconds: float | None) -> bytes:
        takes = self._drawing.takes
        failures = [take.failed_at for take in reversed(takes) if take.failed_at]
        step = failures[0] if failures else int(takes[-1].ttc.argmin())
        if seconds is not None and (step := round(seconds / DT)) >= self._steps:
            raise RadError(
                f"at={seconds:g} is past the end. Choose up to {(self._steps - 1) * DT:.1f}."
            )
        stream = io.BytesIO()
        self._frames([step], dpi=200)[0].save(stream, "PNG")
        return stream.getvalue()

    def gif(self) -> bytes:
        frames = self._frames(list(range(self._steps)), dpi=88)
        # One palette for all frames, so that colours do not flicker and frames differ little.
        palette = Image.fromarray(np.concatenate(np.array(frames[::-8]))).quantize(
            128, Image.Quantize.FASTOCTREE
        )
        first, *others = (
            each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames
        )
        stream, durations = io.BytesIO(), [round(1000 * DT)] * len(others) + [_HOLD]
        first.save(stream, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
        return stream.getvalue()

    def _frames(self, steps: list[int], dpi: int) -> list[Image.Image]:
        takes, frames = self._drawing.takes, []
        with styled():
            size = len(takes) * (_WIDTH + _MARGIN) + _MARGIN, _HEIGHT
            canvas = FigureCanvasAgg(figure := Figure(size, dpi))
            figure.set_layout_engine("none")
            panels = [self._panels(figure, index) for index in range(len(takes))]
            charts = self._charts(figure)
            self._key(figure)
            canvas.draw()
            still = canvas.copy_from_bbox(figure.bbox)
            for step in steps:
                canvas.restore_region(still)
                moving: list[Artist] = [chart.axvline(step * DT, c=LOG, lw=0.8) for chart in charts]
                for index, axes in enumerate(panels):
                    moving += self._moment(index, step, *axes)
                for artist in moving:
                    figure.draw_artist(artist)
                    artist.remove()
                frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
        return frames

    def _panels(self, figure: Figure, index: int) -> list[Axes]:
        take, left = self._drawing.takes[index], _MARGIN + index * (_WIDTH + _MARGIN)
        scene = _axes(figure, left, 0.55, _WIDTH, _WIDTH * VIEW[1] / VIEW[0])
        scene.set(xlim=(-VIEW[0] / 2, VIEW[0] / 2), ylim=(-VIEW[1] / 2, VIEW[1] / 2), fc=GROUND)
        scene.set_title(take.label, pad=4)
        scene.set_title(
            take.verdict,
            {"size": 8.5},
            "right",
            4,
            c=FAILURE if take.failed_at else LOG,
            weight="normal",
        )
        half = (_WIDTH - 0.08) / 2
        maps = [
            _axes(figure, left + side * (half + 0.08), 3.45, half, half / 2.1) for side in (0, 1)
        ]
        for axes, title in zip(maps, ("reference BEV", self._bev.views[index].title), strict=True):
            axes.set_title(title, size=8, weight="normal", pad=2)
            axes.set(xlim=(0, 1), ylim=(1, 0))
        for axes in (scene, *maps):
            axes.set(xticks=[], yticks=[], autoscale_on=False)
            axes.spines[:].set_visible(False)
        return [scene, *maps]

    def _charts(self, figure: Figure) -> list[Axes]:
        half, takes = figure.get_figwidth() / 2, self._drawing.takes
        charts = [_axes(figure, 0.45 + side * half, 4.85, half - 0.65, 0.7) for side in (0, 1)]
        times = DT * np.arange(len(self._drawing.logged_speed))
        charts[0].plot(times, self._drawing.logged_speed, "--", c=LOG, lw=0.9, label="log")
        for take, colour in zip(takes, (MUTED, COLOURS[0])[-len(takes) :], strict=True):
            for chart, values in zip(charts, (take.speed, take.ttc), strict=True):
                chart.plot(times[: len(values)], values, c=colour, lw=1.4, label=take.label)
                if take.failed_at:
                    chart.plot(
                        times[take.failed_at], values[take.failed_at], "x", c=FAILURE, clip_on=False
                    )
        for chart, title in zip(charts, ("speed, m/s", "time to collision, s"), strict=True):
            chart.set_title(title, size=8, weight="normal", pad=3)
            chart.set(
                xlim=(0, times[-1]), ylim=(0, None if chart is charts[0] else TTC_LIMIT + 0.1)
            )
            chart.tick_params(labelsize=7)
        if len(takes) > 1:
            charts[0].legend(
                loc="lower right", bbox_to_anchor=(1, 0.95), ncols=3, fontsize=7, borderpad=0
            )
        return charts

    def _key(self, figure: Figure) -> None:
        figure.text(_MARGIN / figure.get_figwidth(), 0.985, self._title, va="top", c=LOG, size=8)
        marks = {
            "ego": Patch(fc=EGO),
            "logged ego": Patch(fill=False, ec=LOG, ls="--"),
            "latched": Line2D([], [], c=LATCHED, lw=2.5),
            "high score": Line2D([], [], c=SCORES[-1]),
            "low score": Line2D([], [], c=SCORES[0]),
        }
        figure.legend(marks.values(), marks, loc="lower center", ncols=len(marks), fontsize=7.5)

    def _moment(self, index: int, step: int, scene: Axes, logged: Axes, seen: Axes) -> list[Artist]:
        take: Take = self._drawing.takes[index]
        step, views = min(step, len(take.speed) - 1), self._bev.views[index]
        camera = Affine2D().translate(*-take.camera[step]).rotate(-self._drawing.angle[step])
        artists: list[Artist] = []
        for layer in sorted(self._drawing.layers + take.layers, key=lambda layer: layer.level):
            artists.append(scene.add_collection(_collection(layer, step), autolim=False))
            artists[-1].set_transform(camera + scene.transData)
        decision = take.decided_at.searchsorted(step, "right") - 1
        reference = self._bev.references[self._bev.steps.searchsorted(take.decided_at[decision])]
        note = f"{step * DT:.1f} s · {take.captions[decision]}"
        return [
            *artists,
            scene.text(0.012, 0.02, note, transform=scene.transAxes, size=7.5, c=LOG),
            logged.imshow(reference, extent=(0, 1, 1, 0), aspect="auto"),
            *logged.fill(*views.corners[decision].T, fill=False, ec="#4dabf7", lw=0.9),
            seen.imshow(views.observed[decision], extent=(0, 1, 1, 0), aspect="auto"),
        ]


def _axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Placed in inches from the top left."""
    across, down = figure.get_size_inches()
    return figure.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )


def _collection(layer: Lines | Boxes, step: int) -> LineCollection | PolyCollection:
    colours, style = np.array(layer.palette)[layer.shade], "--" if layer.dashed else "-"
    if isinstance(layer, Lines):
        shown = (layer.span[:, 0] <= step) & (step < layer.span[:, 1])
        width = layer.width * _POINTS_PER_METRE
        return LineCollection(
            [*layer.points[shown]], colors=colours[shown], lw=width, ls=style, capstyle="round"
        )
    shown = layer.shown[:, step]
    body = _CORNERS.real * layer.size[shown, :1] + 1j * _CORNERS.imag * layer.size[shown, 1:]
    body = body * np.exp(1j * layer.headings[shown, step, None])
    corners = np.stack([body.real, body.imag], axis=-1) + layer.centres[shown, step, None]
    fill, edge = ("none", colours[shown]) if layer.dashed else (colours[shown], "white")
    return PolyCollection(corners, fc=fill, ec=edge, lw=0.8 if layer.dashed else 0.4, ls=style)
