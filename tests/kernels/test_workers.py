from concurrent.futures import ThreadPoolExecutor

import torch

from seqkit.kernels.workers import Workers


def test_cores_are_divided_and_the_callers_setting_is_left_alone():
    before = torch.get_num_threads()
    workers = Workers(4, torch.device("cpu"))
    assert list(workers.map(lambda _: torch.get_num_threads(), range(1))) == [4]
    assert list(workers.map(lambda item: (item, torch.get_num_threads()), range(8))) == [
        (i, 1) for i in range(8)
    ]
    with ThreadPoolExecutor(1) as new_thread:
        assert torch.get_num_threads() == new_thread.submit(torch.get_num_threads).result() == before
