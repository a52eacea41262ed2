"""Trains a policy with RLlib's PPO, and saves it for `tickroom agents`. The game's agent.py must list its ACTIONS.

python scripts/train_with_rllib.py my-arena policy.npz
"""

import argparse
import logging
import os
import secrets
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from tickroom import TickroomError
from tickroom.agents import Network
from tickroom.training import gym_env
from tickroom_actors.cluster.ray_settings import import_ray

HIDDEN = [64, 64]
ENVS_PER_RUNNER = 16  # a runner asks the network once for all of them


def configured(runners):
    from ray.rllib.algorithms.ppo import PPOConfig
    from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

    logging.getLogger("ray.rllib").setLevel(logging.ERROR)  # it would warn that its default API is in use
    return (
        PPOConfig()
        .environment("tickroom")
        .env_runners(num_env_runners=runners, num_envs_per_env_runner=ENVS_PER_RUNNER, sample_timeout_s=600)
        .rl_module(
            model_config=DefaultModelConfig(fcnet_hiddens=HIDDEN, fcnet_activation="tanh", vf_share_layers=False)
        )
        .training(
            train_batch_size_per_learner=3200,
            minibatch_size=400,
            num_epochs=6,
            lr=2e-3,
            gamma=0.95,
            lambda_=0.9,
            entropy_coeff=0.01,
            use_kl_loss=False,
            clip_param=0.2,
        )
        .fault_tolerance(restart_failed_env_runners=False)  # a mistake in agent.py would fail each new runner too
        .debugging(seed=0, log_sys_usage=False, log_level="ERROR")
    )


def exported(module, sample):
    """The policy's own layers in numpy, checked against torch."""
    import torch

    layers = [*module.encoder.actor_encoder.modules(), *module.pi.modules()]
    dense = [each for each in layers if isinstance(each, torch.nn.Linear)]
    network = Network([(each.weight.detach().numpy(), each.bias.detach().numpy()) for each in dense])
    theirs = module.forward_inference({"obs": torch.from_numpy(sample[None])})["action_dist_inputs"]
    np.testing.assert_allclose(network.scores(sample), theirs[0].detach().numpy(), atol=1e-4)
    return network


def train(make_env, arguments):
    from ray.tune.registry import register_env

    register_env("tickroom", lambda _: make_env())
    sample = make_env().reset()[0]
    algorithm, started = configured(arguments.runners).build_algo(), time.monotonic()
    while time.monotonic() - started < arguments.seconds:
        told = algorithm.train()["env_runners"]
        steps, earned = told["num_env_steps_sampled_lifetime"], told.get("episode_return_mean", float("nan"))
        print(f"{time.monotonic() - started:4.0f} s, {steps:9,.0f} steps: an episode earns {earned:.2f}", flush=True)
        exported(algorithm.get_module(), sample).save(arguments.policy)
    algorithm.stop()
    print(f"Saved {arguments.policy}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("policy", type=Path, help="the .npz to write")
    parser.add_argument("--seconds", type=float, default=180, help="how long to train")
    parser.add_argument("--runners", type=int, default=2, help="Ray actors that play episodes")
    parser.add_argument("--opponents", type=int, default=1, help="who play at random")
    parser.add_argument("--max-steps", type=int, default=100, help="in an episode")
    arguments = parser.parse_args()
    opponents = ["random"] * arguments.opponents
    make_env = partial(gym_env, arguments.folder.resolve(), opponents, max_steps=arguments.max_steps, delay_ms=(0, 120))
    if not find_spec("torch"):
        parser.error('This needs RLlib and torch. In Tickroom\'s folder, run: pip install ".[rllib]"')
    if not arguments.policy.parent.is_dir():
        parser.error(f"There is no folder {arguments.policy.parent} to save the policy in.")
    try:
        trial = make_env()
    except TickroomError as error:
        parser.error(str(error))
    if not (hasattr(trial.action_space, "n") and trial.observation_space.shape):
        parser.error("This example needs an agent.py with ACTIONS, in a room that ticks, and with no `allowed`.")
    print("Starting Ray and RLlib. The policy is saved after each line below, so Ctrl-C keeps it.", flush=True)
    with tempfile.TemporaryDirectory(prefix="train-", dir="/tmp") as scratch:  # a socket's path must be short
        os.environ["OMP_NUM_THREADS"] = "1"  # a network this small is slower on more
        ray = import_ray(Path(scratch) / "home", secrets.token_hex(32))  # keeps Ray on loopback
        cpus = arguments.runners + 1
        ray.init("local", num_cpus=cpus, include_dashboard=False, object_store_memory=2**28, _temp_dir=scratch)
        try:
            train(make_env, arguments)
        finally:
            ray.shutdown()


if __name__ == "__main__":
    main()
