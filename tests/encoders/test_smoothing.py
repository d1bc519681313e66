import torch
from torch import nn

from spansweep.encoders.smoothing import smooth


class Twins(nn.Module):
    def __init__(self):
        super().__init__()
        self.left, self.right = nn.Linear(8, 4), nn.Linear(8, 4)

    def forward(self, inputs):
        return self.left(inputs) * self.right(inputs)


def test_an_outlying_channel_shrinks_and_the_outputs_stay():
    torch.manual_seed(0)
    model, inputs, seen = Twins(), torch.randn(50, 8) * torch.tensor([400, 0, *[1] * 6]), []
    # One channel is silent in the sample, and not afterwards.
    later = inputs + torch.eye(8)[1]
    expected = model(later)
    smooth(model, [[inputs]])
    for layer in (model.left, model.right):
        layer.register_forward_pre_hook(lambda _, given: seen.append(given[0].abs().amax(0)))
    torch.testing.assert_close(model(later), expected, rtol=1e-3, atol=1e-3)
    assert torch.equal(*seen) and seen[0].max() < 40 * seen[0].median() and seen[0][1] < seen[0].median()
