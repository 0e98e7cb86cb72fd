"""Test the parts of the engines' driver that need no library but numpy."""

from edgebench.onboard import engine_driver, engine_opencv, engine_outputs


def test_the_noise_is_the_probe_s():
    state, expected = 1, []
    for _ in range(24):
        state = (state * 1664525 + 1013904223) % 2**32
        expected.append((state >> 24) / 256)
    assert engine_outputs.noise((1, 2, 3, 4)).ravel().tolist() == expected


def test_opencv_s_activations_and_region_belong_to_the_layer_before():
    names = "conv_0 bn_0 leaky_1 pool_1 shortcut_2 relu_3 permute_3 detection_out".split()
    assert list(engine_opencv.darknet_indexes(names).values()) == [0, 0, 0, 1, 2, 2, 3, 3]


def test_a_fused_node_s_time_goes_to_its_first_layer_whichever_it_is_named_for():
    weights_and_inputs = (True, [-1]), (True, [0]), (False, [1]), (True, [2]), (False, [0, 2])
    layers = [{"has_weights": has, "inputs": inputs} for has, inputs in weights_and_inputs]
    for named_for in (1, 2):
        result = engine_driver.attribute(layers, {0: 3.0, named_for: 5.0, 3: 7.0})
        assert result == ([3, 5, 0, 7, 0], {2: 1, 4: 1})
