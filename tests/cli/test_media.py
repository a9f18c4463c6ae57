"""Inputs from pictures and sounds."""

import struct
import wave
from pathlib import Path

import numpy as np
import pytest
from cli_support import BAD_FILE, echo, failure, tensor, values
from numpy.testing import assert_allclose
from onnx import TensorProto
from PIL import Image, ImageOps

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
PLANES = PIXELS.transpose(2, 0, 1)[None] / 255
ORIENTATION = 0x112


def bytes_model(channels=3):
    return echo(tensor("x", [1, "height", "width", channels], TensorProto.UINT8))


def test_layout_and_type_come_from_the_model():
    Image.fromarray(PIXELS).save("x.png")
    assert values(bytes_model(), "x.png") == [PIXELS.tolist()]
    assert_allclose(values(echo(tensor("x", ["batch", 3, 6, 10])), "x.png"), PLANES, atol=1e-6)


def test_options_and_metadata_normalize_alike():
    Image.fromarray(PIXELS).save("x.png")
    expected = (255 * PLANES[:, ::-1] - np.reshape([10, 20, 30], (3, 1, 1))) / 2
    options = ["--range", 255, "--mean", "10,20,30", "--std", 2, "--bgr"]
    assert_allclose(
        values(echo(tensor("x", [1, 3, 6, 10])), "x.png", *options), expected, atol=1e-4
    )

    metadata = {
        "Image.NominalPixelRange": "NominalRange_0_255",
        "Image.BitmapPixelFormat": "Bgr8",
        "Image.Mean": "10, 20, 30",
        "Image.Deviation": "2",
    }
    model = echo(tensor("x", [1, 3, 6, 10]), metadata=metadata)
    assert_allclose(values(model, "x.png"), expected, atol=1e-4)


@pytest.mark.parametrize("mode", ["L", "P", "1", "RGBA", "LA"])
def test_every_mode_reads_as_a_viewer_shows_it(mode):
    picture = Image.fromarray(PIXELS).convert(mode)
    if "A" in mode:
        picture.putalpha(100)
    picture.save("x.png")

    shown = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    assert_allclose(values(bytes_model(), "x.png")[0], shown.convert("RGB"), atol=1)
    assert_allclose(np.squeeze(values(bytes_model(1), "x.png")), shown.convert("L"), atol=1)


def test_sixteen_bit_pictures_keep_their_precision():
    levels = np.array([[1, 300], [40000, 65535]], np.uint16)
    Image.fromarray(levels).save("x.png")
    assert_allclose(values(echo(tensor("x", [2, 2])), "x.png"), levels / 65535, atol=1e-6)


@pytest.mark.parametrize("name", ["x.JPG", "x.png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_pictures_are_turned_as_their_exif_says(name, orientation):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    Image.fromarray(PIXELS).save(name, exif=exif, subsampling=0)
    assert_allclose(
        values(bytes_model(), name)[0], ImageOps.exif_transpose(Image.open(name)), atol=3
    )


def test_resizing_agrees_with_pillow_away_from_the_edges():
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 80, 3), np.uint8))
    picture.save("x.png")
    inside = np.s_[1:-1, 1:-1]

    for options, source in (([], picture), (["--crop"], picture.crop((20, 0, 60, 40)))):
        found = np.array(values(bytes_model(), "x.png", "--shape", "x=1,10,10,3", *options)[0])
        expected = np.array(source.resize((10, 10), Image.Resampling.BILINEAR))
        assert_allclose(found[inside], expected[inside], atol=1)


@pytest.mark.parametrize("name", ["x.png", "x.jpg", "x.bmp"])
def test_a_picture_that_is_cut_off_is_refused(name):
    Image.fromarray(np.tile(PIXELS, (20, 20, 1))).save(name)
    assert np.shape(values(bytes_model(), name)) == (1, 120, 200, 3)

    whole = Path(name).read_bytes()
    Path(name).write_bytes(whole[: len(whole) * 3 // 4])
    assert name in failure(BAD_FILE, "run", bytes_model(), name)


def test_an_input_that_is_no_picture_is_refused():
    Image.fromarray(PIXELS).save("x.png")
    assert "channels" in failure(BAD_FILE, "run", echo(tensor("x", [1, 7, 6, 10])), "x.png")


def save_wav(samples, rate=8000, width=2):
    """Writes samples from -1 to 1, of the shape [frames] or [frames, channels]."""
    whole = np.round(samples * 2 ** (8 * width - 1)).astype("<i8") + 128 * (width == 1)
    with wave.open("x.wav", "wb") as file:
        file.setparams((samples.size // len(samples), width, rate, 0, "NONE", ""))
        file.writeframes(whole.reshape(-1, 1).view(np.uint8)[:, :width].tobytes())
    return echo(tensor("x", ["batch", "samples"])), "x.wav"


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_sounds_of_any_depth_are_mixed_to_one_channel(width):
    stereo = np.array([[0.5, 0.25], [-1, -0.5], [0, 0.75]])
    assert values(*save_wav(stereo, width=width)) == [[0.375, -0.75, 0.375]]


def test_floating_point_sounds_may_follow_other_chunks():
    chunks = b"LIST" + struct.pack("<I", 3) + b"abc\0"
    chunks += b"fmt " + struct.pack("<IHHIIHH", 16, 3, 1, 8000, 32000, 4, 32)
    chunks += b"data" + struct.pack("<Iff", 8, 0.5, -0.125)
    Path("x.wav").write_bytes(b"RIFF" + struct.pack("<I", len(chunks) + 4) + b"WAVE" + chunks)
    assert values(echo(tensor("x", ["samples"])), "x.wav") == [0.5, -0.125]


def test_resampling_keeps_low_tones_and_drops_those_too_high():
    def tone(hertz, rate):
        return 0.4 * np.sin(2 * np.pi * hertz * np.arange(rate // 10) / rate)

    sound = save_wav(tone(440, 44100) + tone(11000, 44100), rate=44100)
    (found,) = values(*sound, "--sample-rate", 16000)
    assert_allclose(found[50:-50], tone(440, 16000)[50:-50], atol=2e-3)


def test_a_sound_of_the_wrong_length_or_cut_off_is_refused():
    model, sound = save_wav(np.zeros(100))
    Path("short.wav").write_bytes(Path(sound).read_bytes()[:-20])
    assert "cut off" in failure(BAD_FILE, "run", model, "short.wav")
    assert "100 samples" in failure(BAD_FILE, "run", echo(tensor("x", [1, 512])), sound)
