"""The ONNX converter. Its models are compared with the distribution's darknet, layer by layer."""

import re
from dataclasses import replace

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest

from edgebench.analysis import output_check
from edgebench.darknet import cfg, forks, network
from edgebench.darknet.cache import Cache, weights_blob
from edgebench.darknet.onnx_export import convert
from edgebench.darknet.onnx_export.convert import Dialect
from edgebench.darknet.tree import Tree
from edgebench.store.folder import RunFolder
from edgebench.sweep.inputs import images
from tests.support import networks
from tests.support.lab import QUICK
from tests.support.networks import cfg_text, conv, trained_weights
from tests.sweep.collect.test_real_output_check import digest_of

STOCK = "yolov2 yolov2-tiny yolov3 yolov3-spp yolov3-tiny "
STOCK += "darknet19 darknet53 densenet201 resnet18 resnext50 tiny extraction"


def layer_outputs(model, given):
    """Run a model, and return the output of every layer."""
    names = [node.output[0] for node in model.graph.node if node.output[0].endswith("_output")]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"input": given})


def check_image(parsed):
    shape = network.build(parsed).input
    pixels = np.frombuffer(images.network_input(images.generate(640, 480), shape), np.uint8)
    return pixels.reshape(1, shape.c, shape.h, shape.w) / np.float32(255)


def assert_equals_darknet(lab, debian_darknet, parsed, *options):
    run = lab.sweep(*options, "--flag", "OPENMP=0", *QUICK, board="pi")
    (case,) = RunFolder(lab.results / run["id"]).run().cases
    dialect = Dialect.of(forks.identify(debian_darknet[1], "distro"))
    model = convert.convert(
        parsed, Cache(lab.cache).path(weights_blob(case.weights.sha256)), dialect
    )
    onnx.checker.check_model(model, full_check=True)
    outputs = layer_outputs(model, check_image(parsed))
    for row, theirs, ours in zip(case.layers, case.answer.layers, outputs, strict=True):
        if row.type != "cost":
            assert output_check.distance(theirs, digest_of(ours)) < 3e-5, row


@pytest.mark.xdist_group("real-darknet")
@pytest.mark.parametrize(
    ("text", "version"),
    [
        pytest.param(networks.ORIGINAL_DETECTOR, (0, 2), id="detector"),
        pytest.param(networks.ORIGINAL_CLASSIFIER, (0, 1), id="classifier"),
        pytest.param(networks.ORIGINAL_CLASSIFIER, (2000, 0), id="old", marks=pytest.mark.slow),
    ],
)
def test_every_layer_equals_darknets(lab, real_pi, debian_darknet, text, version):
    parsed = cfg.parse(text, "net")
    model = f"{lab.write('net.cfg', text)}={trained_weights(lab.cwd, parsed, version)}"
    assert_equals_darknet(lab, debian_darknet, parsed, "--model", model)


@pytest.mark.slow
@pytest.mark.xdist_group("real-darknet")
@pytest.mark.parametrize("name", STOCK.split())
def test_a_stock_network_equals_darknets(lab, real_pi, debian_darknet, name):
    parsed = cfg.parse(debian_darknet[1].text(f"cfg/{name}.cfg"), name).resized(64, 64)
    assert_equals_darknet(lab, debian_darknet, parsed, "--model", name, "--size", 64)


def test_the_layers_of_yolov4_equal_opencvs(tmp_path):
    layers = conv(8, "mish", more=""), "route layers=-1 groups=2 group_id=1"
    head = "yolo mask=0 num=1 classes=2 anchors=4,4 scale_x_y=1.2"
    parsed = cfg.parse(cfg_text(6, 4, *layers, conv(7, "linear", 1, ""), head), "v4")
    weights, given = trained_weights(tmp_path, parsed), check_image(parsed)
    ours = layer_outputs(convert.convert(parsed, weights, Dialect()), given)[-1][0, 0]
    net = cv2.dnn.readNetFromDarknet(
        np.frombuffer(parsed.render(), np.uint8), np.fromfile(weights, np.uint8)
    )
    net.setInput(given)
    theirs = net.forward().T
    np.testing.assert_allclose((ours[0] + np.arange(24) % 6) / 6, theirs[0], atol=1e-5)
    np.testing.assert_allclose(4 * np.exp(ours[2]) / 6, theirs[2], rtol=1e-4)
    np.testing.assert_allclose(ours[4], theirs[4], atol=1e-5)


def test_a_model_names_its_layers_and_suits_onnxruntime_1_10(tmp_path):
    parsed = cfg.parse(networks.EXTENDED, "extended")
    model = convert.convert(parsed, trained_weights(tmp_path, parsed), Dialect())
    onnx.checker.check_model(model, full_check=True)
    assert (model.ir_version, model.opset_import[0].version) == (7, 13)
    assert [output.name for output in model.graph.output] == ["layer11_output", "layer14_output"]
    names = [name for node in model.graph.node for name in (node.name, *node.output)]
    assert {int(re.match(r"layer(\d+)_", name)[1]) for name in names} == set(range(15))


def test_the_dialect_comes_from_the_code_and_changes_the_result(tmp_path):
    code = """void fuse_conv_batchnorm(network n) { sqrt(l->rolling_variance[f] + .00001); }
        flatten(l.output, l.w*l.h, size*l.n, l.batch, 1);"""
    tree = Tree({"Makefile": b"CUDNN_HALF=0", "src/darknet.c": code.encode()})
    dialect = Dialect.of(forks.identify(tree, "tree"))
    assert dialect == Dialect(1e-5, True, interleaves_region=True)

    parsed = cfg.parse(networks.ORIGINAL_DETECTOR, "net")
    weights, given = trained_weights(tmp_path, parsed), check_image(parsed)
    original, ours = (
        layer_outputs(convert.convert(parsed, weights, each), given)
        for each in (Dialect(), dialect)
    )
    assert not np.allclose(original[0], ours[0], rtol=0.01)
    np.testing.assert_array_equal(ours[14][0, :, 1, :4], ours[13][0, 8:12].reshape(4, -1).T)


@pytest.mark.parametrize(
    ("layer", "reason"),
    [
        ("local filters=2 size=1", "layer 1, [local], is a kind of layer"),
        (conv(4, "hard_mish"), "layer 1, [convolutional], has activation=hard_mish"),
        (conv(4, more="dilation=2"), "has dilation=2"),
        (conv(4, more="dontload=1"), "has dontload=1"),
        ("maxpool size=2 maxpool_depth=1", "has maxpool_depth=1"),
        ("shortcut from=0 weights_type=per_channel", "has weights_type=per_channel"),
        ("shortcut from=0 alpha=.5", "has alpha=.5"),
        ("upsample stride=-2", "has stride=-2"),
        ("route layers=0 groups=2 group_id=2", "cannot take group 2 of 2"),
        ("reorg stride=3", "cannot divide 8x8x8"),
        ("softmax tree=9k.tree", "has tree=9k.tree"),
        ("yolo classes=3 scale_x_y=big", "has scale_x_y=big, not a number"),
    ],
)
def test_what_is_not_converted_is_named(layer, reason):
    error = convert.unsupported(cfg.parse(cfg_text(8, 8, conv(8), layer), "net"))
    assert error.code == "model-unsupported"
    assert reason in error.cause


def test_a_conversion_is_cached_for_its_cfg_and_repeated_if_damaged(tmp_path, monkeypatch):
    parsed = cfg.parse(networks.ORIGINAL_DETECTOR, "net")
    darknet = forks.identify(Tree({"Makefile": b"", "src/darknet.c": b""}), "tree")
    weights = Cache(tmp_path).add_bytes(trained_weights(tmp_path, parsed).read_bytes(), ".weights")

    def cached(each):
        return Cache(tmp_path).path(convert.cached(each, darknet, weights, Cache(tmp_path)))

    path = cached(parsed)
    model = path.read_bytes()
    assert cached(parsed.resized(48, 32)) != path
    assert cached(replace(parsed, layers=parsed.layers[:12])) != path
    path.write_bytes(model[:100])
    assert cached(parsed).read_bytes() == model
    monkeypatch.delattr(convert, "convert")
    assert cached(parsed) == path
