"""Whether a drawn figure can be read: its text is large enough, fits, and covers no other."""

from itertools import combinations

from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import Affine2D

LEAST_POINTS = 5
INKED = 0.7  # of a text's height; the rest is room for accents and descenders


def texts(figure: Figure) -> list[Text]:
    return [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]


def _drawn(figure: Figure) -> list[Text]:
    """An axis also holds labels for ticks beyond its ends, which it does not draw."""
    hidden = set()
    for axes in figure.axes:
        if not axes.get_visible():
            hidden.update(axes.findobj(Text))
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            for tick in [*axis.get_major_ticks(), *axis.get_minor_ticks()]:
                if not low <= tick.get_loc() <= high:
                    hidden.update([tick.label1, tick.label2])
    return [text for text in texts(figure) if text not in hidden]


def _outline(text: Text) -> Path:
    """Turned as the text is: upright boxes round slanted labels would overlap in any case."""
    (x, y), angle = text.get_window_extent().corners().mean(axis=0), text.get_rotation()
    text.set_rotation(0)
    width, height = text.get_window_extent().size
    text.set_rotation(angle)
    place = Affine2D().translate(-0.5, -0.5).scale(width, INKED * height).rotate_deg(angle)
    return Path.unit_rectangle().transformed(place.translate(x, y))


def fault(figure: Figure) -> str | None:
    """What a reader would stumble on, as the end of a sentence about the figure."""
    drawn = _drawn(figure)
    least = min(float(text.get_fontsize()) for text in drawn)
    if least < LEAST_POINTS or figure.get_tightbbox().width > 1.01 * figure.get_figwidth():
        return "is too full for its width"
    outlines = [(text.get_text(), _outline(text)) for text in drawn]
    for (first, under), (second, over) in combinations(outlines, 2):
        if under.intersects_path(over):
            return f"has labels that overlap, {first!r} and {second!r}"
    return None
