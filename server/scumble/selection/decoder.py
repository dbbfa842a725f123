"""Segment Anything's mask decoder on transformers' weights, reordered for low latency.

A prompt has about 8 tokens, and an image has 4096. Folding each cross-attention's projections into the
prompt tokens, instead of projecting the image tokens, gives the same result with less than half the
arithmetic. Keeping the image as a matrix of rows throughout saves as much time again in copies.

In shapes, T is the prompt token count, P the image token count, and C the channel count.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def get_output_projection(attention: Any) -> Any:
    return attention.o_proj if hasattr(attention, "o_proj") else attention.out_proj  # SAM 2, SAM


def split_heads(attention: Any, rows: Tensor) -> Tensor:
    """Reshape Nx(heads * D) to heads x N x D."""
    return rows.unflatten(1, (attention.num_attention_heads, -1)).transpose(0, 1)


def apply_linear(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute `F.linear` as a 1x1 convolution, which torch runs nearly twice as fast on AMD processors.

    The row count must be a multiple of 64.
    """
    feature_map = rows.view(1, -1, 64, rows.shape[1]).permute(0, 3, 1, 2)
    return F.conv2d(feature_map, weight[..., None, None], bias).permute(0, 2, 3, 1).flatten(0, 2)


def attend_tokens_to_image(attention: Any, tokens: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Return TxC for TxC `tokens` and PxC `keys` and `values`. The key bias cancels in the softmax."""
    queries = split_heads(attention, attention.q_proj(tokens))
    folded = queries @ split_heads(attention, attention.k_proj.weight.T).mT / queries.shape[2] ** 0.5
    attended = apply_linear(keys, folded.flatten(0, 1)).softmax(0).T @ values
    projected = attended.view_as(folded) @ split_heads(attention, attention.v_proj.weight.T)
    return get_output_projection(attention)(projected.transpose(0, 1).flatten(1) + attention.v_proj.bias)


def attend_image_to_tokens(attention: Any, image: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    """Return PxC for the PxC `image` and TxC `keys` and `values`."""
    key_heads = split_heads(attention, attention.k_proj(keys))
    key_heads = key_heads / key_heads.shape[2] ** 0.5
    folded_keys = (key_heads @ split_heads(attention, attention.q_proj.weight.T).mT).flatten(0, 1)
    biases = (key_heads @ split_heads(attention, attention.q_proj.bias[None]).mT).flatten()
    weights = apply_linear(image, folded_keys, biases).unflatten(1, key_heads.shape[:2]).softmax(2)
    output = get_output_projection(attention)
    value_heads = split_heads(attention, attention.v_proj(values))
    folded_values = value_heads @ split_heads(attention, output.weight).mT
    return apply_linear(weights.flatten(1), folded_values.flatten(0, 1).T, output.bias)


def upsample_rows(layer: Any, rows: Tensor) -> Tensor:
    """Apply `layer`, a 2x2 transposed convolution of stride 2. Each row becomes four consecutive rows."""
    weight = layer.weight.permute(2, 3, 1, 0).flatten(0, 2)
    return apply_linear(rows, weight, layer.bias.repeat(4)).reshape(-1, layer.out_channels)


def flatten_in_quadtree_order(feature_map: Tensor, side: int) -> Tensor:
    """Flatten 1xCxHxW to (H * W)xC, in the order that `upsample_rows` produces from a `side` x `side` map."""
    rows = feature_map[0].permute(1, 2, 0)[:, :, None]
    while len(rows) > side:
        rows = rows.unflatten(1, (-1, 2)).unflatten(0, (-1, 2)).transpose(1, 2).flatten(2, 4)
    return rows.flatten(0, 2).contiguous()


def decode_masks(
    decoder: Any, image: Tensor, image_positions: Tensor, skips: list[Tensor], prompt: Tensor
) -> tuple[Tensor, Tensor]:
    """Return 4x256x256 logits and their 4 predicted IoUs.

    `image` is the 4096xC embedding, `image_positions` is its positional encoding, and `prompt` is TxC.
    `skips` is empty for SAM. For SAM 2 it holds two feature maps, coarse then fine, in quadtree order.
    """
    object_tokens = [decoder.obj_score_token.weight] if skips else []
    # The initial tokens are also the tokens' positional encoding.
    token_positions = torch.cat(
        [*object_tokens, decoder.iou_token.weight, decoder.mask_tokens.weight, prompt]
    )
    tokens, transformer = token_positions, decoder.transformer
    for layer in transformer.layers:
        queries = (tokens if layer.skip_first_layer_pe else tokens + token_positions)[None, None]
        update = layer.self_attn(query=queries, key=queries, value=tokens[None, None])[0][0, 0]
        tokens = layer.layer_norm1(update if layer.skip_first_layer_pe else tokens + update)
        keys = image + image_positions
        update = attend_tokens_to_image(
            layer.cross_attn_token_to_image, tokens + token_positions, keys, image
        )
        tokens = layer.layer_norm2(tokens + update)
        tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
        update = attend_image_to_tokens(
            layer.cross_attn_image_to_token, keys, tokens + token_positions, tokens
        )
        image = layer.layer_norm4(update.add_(image))
    update = attend_tokens_to_image(
        transformer.final_attn_token_to_image, tokens + token_positions, image + image_positions, image
    )
    tokens = transformer.layer_norm_final_attn(tokens + update)[len(object_tokens) :]

    coarse, fine = skips or (0, 0)
    norm = decoder.upscale_layer_norm
    rows = upsample_rows(decoder.upscale_conv1, image).add_(coarse)
    rows = F.gelu(F.layer_norm(rows, rows.shape[1:], norm.weight, norm.bias, norm.eps))
    rows = F.gelu(upsample_rows(decoder.upscale_conv2, rows).add_(fine))
    filters = torch.stack(
        [mlp(token) for mlp, token in zip(decoder.output_hypernetworks_mlps, tokens[1:], strict=False)]
    )
    side = round(len(image) ** 0.5)
    logits = (filters @ rows.T).view(-1, side, side, 2, 2, 2, 2).permute(0, 1, 3, 5, 2, 4, 6)
    return logits.reshape(-1, 4 * side, 4 * side), decoder.iou_prediction_head(tokens[0])
