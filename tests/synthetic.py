"""Seeded spectra and cameras. Spectra are smooth, vary widely in brightness, and follow no polynomial."""

import numpy as np


def wavelengths(bands):
    return np.linspace(400, 700, bands)


def spectra(pixels, bands, seed=0):
    random = np.random.default_rng(seed)
    waves = np.cos(np.pi * np.arange(6)[:, None] * np.linspace(0, 1, bands))
    colours = 1 / (1 + np.exp(-random.normal(0, [0.7, 0.9, 0.7, 0.3, 0.2, 0.1], (pixels, 6)) @ waves))
    grain = np.exp(random.normal(0, 0.02, (pixels, bands)))
    return colours * grain * np.exp(random.uniform(-2.5, 0, (pixels, 1)))


def camera(bands, channels=3):
    """(bands, channels): overlapping bell curves, whose largest sum is 1."""
    peaks = (np.arange(channels) + 0.5) / channels
    curves = np.exp(-(((np.linspace(0, 1, bands)[:, None] - peaks) * channels * 1.2) ** 2))
    return curves / curves.sum(axis=0).max()


def pairs(pixels, bands=8, channels=3, seed=0):
    """The arguments of ``fastsr.fit``: responses with a little noise, their spectra, and the wavelengths."""
    fine = spectra(pixels, max(bands, 31), seed)
    noise = np.random.default_rng(seed + 1000).normal(0, 0.002, (pixels, channels))
    kept = (np.arange(bands) * 2 + 1) * fine.shape[1] // (2 * bands)
    return fine @ camera(fine.shape[1], channels) * (1 + noise), fine[:, kept], wavelengths(bands)


def scene(side, bands, seed):
    """A 16-bit cube with a tint and an exposure of its own, and a few black values."""
    random = np.random.default_rng(seed)
    light = np.linspace(*random.uniform(0.5, 0.9, 2), bands)
    cube = np.rint(65535 * light * spectra(side**2, bands, seed)).astype(np.uint16)
    cube[random.random(cube.shape) < 0.002] = 0
    return cube.reshape(side, side, bands)
