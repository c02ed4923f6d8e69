import numpy as np
import pytest
import torch

from seqkit.layers.sequences import Sequences


@pytest.fixture(scope="session")
def logit_gap():
    """A function giving the largest gap between our logits, cached or not, and those of transformers."""

    def packed(rows):
        return Sequences.of(rows, torch.device("cpu"))

    @torch.no_grad()
    def gap(parts, reference, sources, targets):
        model, sources = parts.model, parts.tokenizer.encode_source(sources)
        inputs = [[model.config.start_id, *row[:-1]] for row in parts.tokenizer.encode_target(targets)]
        expected = [
            reference(input_ids=torch.tensor([source]), decoder_input_ids=torch.tensor([fed])).logits[0]
            for source, fed in zip(sources, inputs, strict=True)
        ]
        whole = model.output(model(packed(sources), packed(inputs), torch.float32))
        gaps = [(whole - torch.cat(expected)).abs().max()]
        state = model.start(packed(sources), torch.float32, expected_tokens=1)
        for position in range(min(map(len, inputs))):
            logits, state = model.step(state, np.array([row[position] for row in inputs]))
            gaps.append((logits - torch.stack([rows[position] for rows in expected])).abs().max())
        return max(gaps)

    return gap
