"""Beer's agent, loop by loop in float64. It shares no code with acpx, which is tested against it."""

import itertools
import math

import numpy as np

RULES = {
    "task.rays": 15,
    "task.field_of_view": 30,
    "task.ray_length": 220,
    "task.motor_gain": 8,
    "task.shapes": ("circle", "aperture"),
    "task.speeds": (3,),
    "task.start_height": 240,
    "task.end_height": 30,
    "agent.feedback": "none",
    "agent.occlusion": 0,
    "agent.occlusion_start": None,
}


def edges(shape, x, y, size):
    """Of a shape that is not a circle."""
    half = size / 2
    if shape == "segment":
        return [((x - half, y), (x + half, y))]
    if shape == "aperture":
        return [((x - half - 30, y), (x - half, y)), ((x + half, y), (x + half + 30, y))]
    corners = [(x - half, y), (x, y + half), (x + half, y), (x, y - half)]
    return list(zip(corners, corners[1:] + corners[:1], strict=True))


def ray_length(angle, agent, shape, x, y, size):
    ux, uy = math.sin(angle), math.cos(angle)
    ox, oy = agent + 15 * ux, 15 * uy
    if shape == "circle":
        p, q = (x - ox) * ux + (y - oy) * uy, (x - ox) * uy - (y - oy) * ux
        return abs(abs(p) - math.sqrt(size**2 / 4 - q**2)) if abs(q) <= size / 2 else math.inf
    hits = [math.inf]
    for (ax, ay), (bx, by) in edges(shape, x, y, size):
        turn = ux * (by - ay) - uy * (bx - ax)
        if 0 <= ((ax - ox) * uy - (ay - oy) * ux) / turn <= 1:
            hits.append(((ax - ox) * (by - ay) - (ay - oy) * (bx - ax)) / turn)
    return abs(min(hits))


def final_positions(weights, settings, clamps=()):
    """Of every trial. A clamp is a source and a target neuron, by number, and what the one then hears of the other."""
    rules = {key.split(".")[1]: value for key, value in (RULES | settings).items()}
    trials = itertools.product(*(rules[name] for name in ("shapes", "offsets", "sizes", "speeds")))
    return np.array([one_trial(weights, rules, clamps, *trial) for trial in trials])


def one_trial(weights, rules, clamps, shape, offset, size, speed):
    rays, neurons, hidden = rules["rays"], len(weights["biases"]), len(weights["recurrent_weights"])
    first = rays if "sensor_weights" in weights else 0
    inter, motor = slice(first, first + hidden), slice(first + hidden, neurons)
    w, from_rays = np.zeros((neurons, neurons)), np.zeros((neurons, rays))
    w[inter, inter], w[motor, inter] = weights["recurrent_weights"], weights["output_weights"]
    if first:
        from_rays[:first], w[inter, :first] = np.diag(weights["sensor_weights"]), weights["hidden_weights"]
    else:
        from_rays[inter] = weights["hidden_weights"]

    def outputs(y):
        return np.exp(-np.logaddexp(0, -weights["gains"] * (y + weights["biases"])))

    angles = np.radians(np.linspace(-0.5, 0.5, rays) * rules["field_of_view"])
    x, height, y, extra, step = 0.0, rules["start_height"], np.zeros(neurons), np.zeros(rays), 0
    while height > rules["end_height"] + 1e-6:
        step += 1
        longest = rules["ray_length"]
        r = [(longest - min(ray_length(a, x, shape, offset, height, size), longest)) / longest for a in angles]
        blind = rules["occlusion"] and 0 <= step - rules["occlusion_start"] < rules["occlusion"]
        r = np.zeros(rays) if blind else np.array(r)
        if rules["feedback"] == "always" or (rules["feedback"] == "during_occlusion" and blind):
            r = r + np.tanh(extra)
        heard = np.tile(outputs(y), (neurons, 1))
        for source, target, value in clamps:
            heard[target, source] = value
        y = y + 0.1 / weights["time_constants"] * (from_rays @ r + (w * heard).sum(axis=1) - y)
        s = outputs(y)[motor]
        x, extra = min(max(x + 0.1 * rules["motor_gain"] * (s[0] - s[1]), -200), 200), s[2::2] - s[3::2]
        height -= 0.1 * speed
    return x
