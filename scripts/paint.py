"""Paints a terminal screen, read from stdin with its escape sequences, into a PNG file."""

import sys

import pyte  # type: ignore[import-not-found, unused-ignore]
from PIL import Image, ImageDraw, ImageFont  # type: ignore[import-not-found, unused-ignore]

FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSansMono{}.ttf"
WIDTH, HEIGHT, MARGIN = 12, 23, 14
BACKGROUND = "#1c1f26"
# A theme for the terminal's red, green and cyan, by the names that pyte gives them.
COLOURS = {"default": "#d5d9e0", "cd0000": "#f0787e", "00cd00": "#8fce7a", "00cdcd": "#6cc7d6"}


def paint(lines: list[str], path: str) -> None:
    screen = pyte.Screen(500, len(lines))
    pyte.Stream(screen).feed("\r\n".join(lines))
    columns = max(len(line.rstrip()) for line in screen.display)
    size = (columns * WIDTH + 2 * MARGIN, len(lines) * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, BACKGROUND)
    pen = ImageDraw.Draw(image)
    fonts = [ImageFont.truetype(FONT.format(weight), 20) for weight in ("", "-Bold")]
    for row in range(len(lines)):
        for column in range(columns):
            cell = screen.buffer[row][column]
            x, y = MARGIN + column * WIDTH, MARGIN + row * HEIGHT
            ink = COLOURS.get(cell.fg, f"#{cell.fg}")
            if cell.reverse:
                pen.rectangle((x, y, x + WIDTH, y + HEIGHT), fill=ink)
            pen.text((x, y), cell.data, BACKGROUND if cell.reverse else ink, fonts[cell.bold])
    image.quantize(64).save(path, optimize=True)


if __name__ == "__main__":
    paint(sys.stdin.read().splitlines(), sys.argv[1])
