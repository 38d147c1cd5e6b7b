"""For pip. colcon builds with CMakeLists.txt, because the package has messages."""

from setuptools import find_packages, setup

EXTRAS = {
    "bags": ["rosbags>=0.11"],
    "live": ["sounddevice>=0.4.6"],
    "sofa": ["h5py>=3.6"],
    "plot": ["matplotlib>=3.5"],
    "lab": ["scikit-learn>=1.2", "matplotlib>=3.5"],
}

setup(
    name="soundloc_ros",
    version="0.1.0",
    description="Sound source localization, counting and tracking for robots",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["soundloc_ros*"]),
    package_data={"": ["*.npz", "presets/*.yaml"]},
    install_requires=["numpy>=1.21", "scipy>=1.8", "numba>=0.59", "soundfile>=0.12", "PyYAML>=5.4", "tqdm>=4.57"],
    extras_require={
        **EXTRAS,
        "all": sorted({requirement for extra in EXTRAS.values() for requirement in extra}),
        "test": ["pytest", "hypothesis", "ruff", "mypy", "types-PyYAML", "types-tqdm"],
    },
    entry_points={"console_scripts": ["soundloc = soundloc_ros.cli.main:main"]},
)
