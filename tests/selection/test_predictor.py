"""Preprocessing and the reordered decoder, compared with transformers' own forward pass."""

import cv2
import numpy as np
import pytest
import torch
from PIL import Image

from scumble import Pick
from scumble.selection.encoder_input import PIXEL_MEAN, PIXEL_STD

from .helpers import ASTRONAUT, FACE, SUIT, WALL, compute_iou


@pytest.fixture(scope="module")
def scene(selector):
    return selector.prepare(ASTRONAUT)


@pytest.fixture(scope="module")
def segmenter(scene):
    return scene.encoding.predictor.segmenter


@pytest.fixture(scope="module")
def reference_input(segmenter):
    resized = np.array(Image.fromarray(ASTRONAUT).resize((1024, 1024), Image.Resampling.BILINEAR))
    normalized = torch.tensor((resized / 255 - PIXEL_MEAN) / PIXEL_STD).float()
    return normalized.permute(2, 0, 1)[None].to(segmenter.model.device)


@pytest.fixture(scope="module")
def reference_embedding(segmenter, reference_input):
    return segmenter.model.get_image_embeddings(reference_input)


def test_masks_match_the_reference_pipeline(scene, segmenter, reference_embedding):
    model, ious = segmenter.model, []
    for point in [FACE, SUIT, WALL, (20, 60), (280, 450), (160, 30)]:
        model_point = torch.tensor([[[point]]]) * torch.tensor([1024 / 320, 1024 / 512])
        output = model(image_embeddings=reference_embedding, input_points=model_point.to(model.device))
        logits = output.pred_masks[0, 0, output.iou_scores.argmax()].cpu().numpy()
        expected = (cv2.resize(logits, (320, 512)) > 0) * 255
        ious.append(compute_iou(scene.select([Pick([point])]).mask, expected))
    assert np.mean(ious) > 0.93


def test_decoder_matches_the_reference_decoder(segmenter, reference_input, reference_embedding):
    model = segmenter.model
    points = torch.tensor([[500.0, 300], [90, 700]]).to(model.device)
    labels = torch.tensor([1, 0]).to(model.device)
    logits, scores = segmenter.predict(segmenter.embed(reference_input), points, labels, None)
    expected = model(
        image_embeddings=reference_embedding, input_points=points[None, None], input_labels=labels[None, None]
    )
    assert torch.allclose(logits[1:], expected.pred_masks[0, 0], atol=0.05)
    assert torch.allclose(scores[1:], expected.iou_scores[0, 0], atol=1e-3)
