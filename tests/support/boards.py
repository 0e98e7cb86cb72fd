"""Stand-in boards: a folder of kernel files and tools, behind a real sshd."""

import json
import shutil
import subprocess
import sys

from tests.support.lab import BOARD_PYTHON, STANDIN
from tests.support.sshd import Sshd

GCC = shutil.which("gcc")
CPU = "sys/devices/system/cpu"
EMC = "sys/kernel/debug/emc"
NANO_GPU = "sys/class/devfreq/57000000.gpu"
JETPACKS = {
    "4.3": ("3.1", "10.0.326", "7.6.3.28", "6.0.1.10"),
    "4.4": ("4.3", "10.2.89", "8.0.0.180", "7.1.3.0"),
}


class Board:
    def __init__(self, folder):
        self.root = folder / "root"
        self.python = folder / "venv" / "bin" / "python"
        venv = [BOARD_PYTHON or sys.executable, "-m", "venv", "--without-pip", folder / "venv"]
        subprocess.run(venv, check=True)
        (self.site,) = folder.glob("venv/lib/*/site-packages")
        shutil.copy(STANDIN / "board/hook.py", self.site / "standin_hook.py")
        (self.site / "standin.pth").write_text("import standin_hook\n")
        self.put(
            "proc/meminfo", "MemTotal: 4096000 kB\nMemAvailable: 3072000 kB\nSwapTotal: 2048000"
        )
        self.put("proc/stat", "cpu 0 0 0 0 0 0 0 0 0 0")
        self.put("proc/vmstat", "pswpin 0\npswpout 0")
        self.tool("sudo")
        self.has_headers(True)
        for absent in ("nvcc", "nvidia-smi", "dpkg-query"):
            self.prints(absent, "")
        self.server = Sshd(folder / "sshd", options=[f"SetEnv PATH={self.root}/bin:/usr/bin:/bin"])

    def put(self, name, value):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{value}\n")
        return path

    def get(self, name):
        return (self.root / name).read_text().strip()

    def script(self, name, text):
        self.put(f"bin/{name}", f"#!/bin/sh\n{text}").chmod(0o755)

    def prints(self, name, text):
        self.script(name, f"cat {self.put(f'{name}.out', text)}")

    def tool(self, name):
        self.script(
            name, f'exec {sys.executable} -S {STANDIN}/board/tools.py {self.root} {name} "$@"'
        )

    def has_headers(self, has):
        """edgebench asks the preprocessor, which would see this machine's."""
        self.script("gcc", f'[ "$1" = -E ] && echo {"" if has else "absent"} || exec {GCC} "$@"')

    def identify(self, model, compatible, parts):
        (self.root / "proc/device-tree").mkdir(exist_ok=True)
        (self.root / "proc/device-tree/model").write_text(f"{model}\0")
        (self.root / "proc/device-tree/compatible").write_text("\0".join([*compatible, ""]))
        cores = (
            f"processor\t: {n}\nBogoMIPS\t: 38\nCPU part\t: {p}\n" for n, p in enumerate(parts)
        )
        self.put("proc/cpuinfo", "\n".join(cores) + "\nSerial\t: 00000000c0ffee42")
        self.put(f"{CPU}/online", f"0-{len(parts) - 1}")

    def cluster(self, cpus, governor, mhz):
        files = {"governor": governor, "min_freq": 102000, "max_freq": mhz * 1000}
        shared = self.root / CPU / "cpufreq" / f"policy{cpus[0]}"
        for name, value in (files | {"cur_freq": mhz * 1000}).items():
            self.put(shared / f"scaling_{name}", value)
        self.put(shared / "related_cpus", " ".join(map(str, cpus)))
        for cpu in cpus:
            (self.root / CPU / f"cpu{cpu}").mkdir()
            (self.root / CPU / f"cpu{cpu}/cpufreq").symlink_to(shared)

    def gpu(self, folder, mhz, **more):
        files = {"governor": "ondemand", "min_freq": 102000, "max_freq": mhz * 10**6}
        for name, value in (files | {"cur_freq": mhz * 10**6} | more).items():
            self.put(f"{folder}/{name}", value)

    def zones(self, celsius):
        for number, (name, value) in enumerate(celsius.items()):
            self.put(f"sys/class/thermal/thermal_zone{number}/type", name)
            self.put(f"sys/class/thermal/thermal_zone{number}/temp", int(value * 1000))

    def jetson(self, modes):
        self.put("modes", json.dumps(modes))
        self.put("mode", next(iter(modes)))
        table = (
            f"< POWER_MODEL ID={number} NAME={mode['name']} >\nTPC_PG_MASK {mode.get('mask', 0)}"
            for number, mode in modes.items()
        )
        self.put("etc/nvpmodel.conf", "\n".join(["# < POWER_MODEL ID=9 NAME=OLD >", *table]))
        self.put(f"{EMC}/mrq_rate_locked", 0)
        self.put(f"{EMC}/rate", next(iter(modes)))
        self.tool("nvpmodel")
        self.tool("jetson_clocks")

    def settings(self):
        """All that the root helper could change."""
        files = [path for path in self.root.glob("sys/**/*") if path.is_file()]
        chosen = [
            path
            for path in files
            if path.name.endswith(("governor", "min_freq", "online", "locked"))
        ]
        return {path: path.read_text().strip() for path in [*chosen, *self.root.glob("mode")]}

    def sudo_calls(self):
        log = self.root / "sudo.log"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def flash(board, jetpack):
    revision, cuda, cudnn, tensorrt = JETPACKS[jetpack]
    board.put("etc/nv_tegra_release", f"# R32 (release), REVISION: {revision}, BOARD: t210ref")
    board.prints("nvcc", f"Cuda compilation tools, release {cuda[:4]}, V{cuda}")
    board.prints("dpkg-query", f"ii  libcudnn{cudnn[0]} {cudnn}-1\nii  tensorrt {tensorrt}-1")
    numbers = zip(("MAJOR", "MINOR", "PATCHLEVEL"), cudnn.split("."), strict=False)
    board.put(
        "usr/local/cuda/include/cudnn.h", "\n".join(f"#define CUDNN_{k} {v}" for k, v in numbers)
    )


def nano(board):
    board.identify("NVIDIA Jetson Nano Developer Kit", ["nvidia,tegra210"], ["0xd07"] * 4)
    board.cluster([0, 1, 2, 3], "schedutil", 1428)
    board.gpu(NANO_GPU, 921, **{"device/load": 993})
    board.zones({"AO-therm": 50, "CPU-therm": 41.5, "PMIC-Die": 100, "thermal-fan-est": 70})
    for number, kind in enumerate(("pwm-fan", "cpu-balanced")):
        board.put(f"sys/class/thermal/cooling_device{number}/type", kind)
        board.put(f"sys/class/thermal/cooling_device{number}/cur_state", 1 - number)
    rails = {"POM_5V_IN": 5000, "POM_5V_GPU": 2000, "POM_5V_CPU": 1000}
    for number, (name, mw) in enumerate(rails.items()):
        board.put(f"sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/rail_name_{number}", name)
        board.put(f"sys/bus/i2c/drivers/ina3221x/6-0040/iio:device0/in_power{number}_input", mw)
    board.jetson({0: {"name": "MAXN", "online": "0-3"}, 1: {"name": "5W", "online": "0-1"}})
    flash(board, "4.3")


def orin(board):
    compatible = ["nvidia,p3701-0000", "nvidia,tegra234", "nvidia,tegra23x"]
    board.identify("NVIDIA Jetson AGX Orin", compatible, ["0xd42"] * 8)
    board.put("etc/nv_tegra_release", "# R36 (release), REVISION: 4.3, BOARD: generic")
    board.cluster([0, 1, 2, 3], "schedutil", 1728)
    board.cluster([4, 5, 6, 7], "schedutil", 1728)
    board.gpu("sys/class/devfreq/15340000.vic", 1)
    board.gpu("sys/class/devfreq/17000000.gpu", 612, **{"device/load": 500})
    board.zones({"cpu-thermal": 46, "cv0-thermal": -256, "tj-thermal": 48, "gpu-thermal": 0})
    board.put("sys/class/thermal/thermal_zone3/temp", "")
    rails = {
        "1-0040/hwmon/hwmon1": {1: "VDD_GPU_SOC", 2: "VDD_CPU_CV", 3: "VIN_SYS_5V0", 7: "Sum"},
        "1-0041/hwmon/hwmon2": {1: "NC", 2: "VDDQ_VDD2_1V8AO"},
    }
    for chip, channels in rails.items():
        for number, name in channels.items():
            for file, value in (("in{}_label", name), ("in{}_input", 5000), ("curr{}_input", 800)):
                board.put(f"sys/bus/i2c/drivers/ina3221/{chip}/{file.format(number)}", value)
    board.jetson(
        {
            2: {"name": "MODE_30W", "online": "0-7"},
            0: {"name": "MAXN", "reboot": True},
            1: {"name": "MODE_15W", "online": "0-3"},
            4: {"name": "ONE_WAY", "online": "0-7", "mask": 240},
            3: {"name": "BROKEN", "ignored": True},
        }
    )


def pi(board):
    board.identify("Raspberry Pi 5 Model B Rev 1.0", ["brcm,bcm2712"], ["0xd0b"] * 4)
    board.cluster([0, 1, 2, 3], "ondemand", 2400)
    board.zones({"cpu-thermal": 61})
    board.put("vc/version", "2024/02/16 15:28:41\nCopyright\nversion 4c845bd3 (release)")
    board.put("vc/get_throttled", "throttled=0x20000")  # capped once, before the sweep
    board.put("vc/measure_clock", "frequency(0)=1500000000")
    adc = "CORE_A current(7)=4.0A\nIO_A current(1)=0.5A\nIO_V volt(9)=2.0V\nCORE_V volt(15)=0.75V"
    board.put("vc/pmic_read_adc", f"{adc}\nEXT5V_V volt(24)=5.1V")
    board.script("vcgencmd", f"cat {board.root}/vc/$1")


def xu4(board):
    compatible = ["hardkernel,odroid-xu4", "samsung,exynos5800", "samsung,exynos5"]
    board.identify("Hardkernel Odroid XU4", compatible, ["0xc07"] * 4 + ["0xc0f"] * 4)
    board.cluster([0, 1, 2, 3], "ondemand", 1400)
    board.cluster([4, 5, 6, 7], "conservative", 2000)
    more = {"device/uevent": "OF_NAME=mali", "available_governors": "ondemand performance"}
    board.gpu("sys/class/devfreq/devfreq0", 600, **more)
    board.zones({"cpu0-thermal": 70})
