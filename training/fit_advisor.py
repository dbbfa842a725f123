"""Fit the advisor, and report its accuracy on held-out photos and styles.

python -m training.fit_advisor DATASET
"""

from itertools import product

import numpy as np
import typer
from scipy.stats import kendalltau

from devtools.ratings import (
    RATED_IMAGE_COUNT,
    DatasetArgument,
    load_mean_ratings,
    load_rated_painting,
    load_rated_photo,
)
from scumble.analysis.advisor import PARAMETERS_PATH, Advisor, Examples
from scumble.analysis.faces import find_faces
from scumble.analysis.features import (
    RATED_SIZES,
    StyleFeatures,
    extract_photo_features,
    extract_style_features,
)
from scumble.analysis.sample import AnalysisSample

FOLD_COUNT, TRIAL_COUNT = 5, 3
KERNEL_WIDTHS, RIDGES = (1, 2, 4, 8), (0.03, 0.1, 0.3, 1, 3)
DUPLICATE_PAINTINGS = {32: 17}  # indices of a copy and its original, which must be in the same fold


def compute_ridge_operator(examples: Examples, ridge: float) -> np.ndarray:
    """Return the (1+N)xN matrix from N targets to the weights of kernel ridge regression about their mean."""
    count = len(examples.rows)
    kernel, mean = examples.compute_kernel(examples.rows)[:, 1:], np.full((1, count), 1 / count)
    return np.vstack([mean, np.linalg.solve(kernel + ridge * np.eye(count), np.eye(count) - mean)])


def tune_regression(
    features: np.ndarray, targets: np.ndarray, folds: np.ndarray
) -> tuple[Examples, np.ndarray]:
    """Return the examples and ridge operator with the lowest cross-validation error.

    `features` is NxF. `targets` and the fold indices `folds` have shape N.
    """

    def compute_squared_error(kernel_width: float, ridge: float) -> float:
        total = 0
        for fold in np.unique(folds):
            is_test = folds == fold
            examples = Examples(features[~is_test], np.array(kernel_width))
            operator = compute_ridge_operator(examples, ridge)
            predictions = examples.compute_kernel(features[is_test]) @ operator @ targets[~is_test]
            total += ((predictions - targets[is_test]) ** 2).sum()
        return total

    kernel_width, ridge = min(product(KERNEL_WIDTHS, RIDGES), key=lambda pair: compute_squared_error(*pair))
    examples = Examples(features, np.array(kernel_width))
    return examples, compute_ridge_operator(examples, ridge)


class CrossValidation:
    """One random split of the photos and styles into folds. `mean_ratings` is photos x styles x sizes."""

    def __init__(
        self, photos: np.ndarray, styles: list[StyleFeatures], mean_ratings: np.ndarray, seed: int
    ) -> None:
        self.photos, self.styles, self.mean_ratings = photos, styles, mean_ratings
        rng = np.random.default_rng(seed)
        self.photo_folds, self.style_folds = (
            rng.permutation(RATED_IMAGE_COUNT) % FOLD_COUNT for _ in range(2)
        )
        for copy, original in DUPLICATE_PAINTINGS.items():
            self.style_folds[copy] = self.style_folds[original]

    def fit_advisor(self, photo_fold: int | None = None, style_fold: int | None = None) -> Advisor:
        """Fit on all but the given folds.

        One regression is over photos and one over styles; their product also models the interaction.
        """
        photo_mask, style_mask = self.photo_folds != photo_fold, self.style_folds != style_fold
        table = self.mean_ratings[photo_mask][:, style_mask].reshape(photo_mask.sum(), -1)
        style_rows = np.vstack([self.styles[index].by_size for index in np.flatnonzero(style_mask)])
        photo_examples, photo_operator = tune_regression(
            self.photos[photo_mask], table.mean(1), self.photo_folds[photo_mask]
        )
        style_examples, style_operator = tune_regression(
            style_rows, table.mean(0), self.style_folds[style_mask].repeat(len(RATED_SIZES))
        )
        return Advisor(photo_examples, style_examples, photo_operator @ table @ style_operator.T)

    def compute_metrics(self) -> dict[str, float]:
        """Score predictions for which the photo and the style were held out of both fitting and tuning."""
        predictions = np.zeros_like(self.mean_ratings)
        size_indices = np.zeros((RATED_IMAGE_COUNT, RATED_IMAGE_COUNT, 1), int)
        for photo_fold, style_fold in np.ndindex(FOLD_COUNT, FOLD_COUNT):
            advisor = self.fit_advisor(photo_fold, style_fold)
            photo_indices = np.flatnonzero(self.photo_folds == photo_fold)
            for style_index in np.flatnonzero(self.style_folds == style_fold):
                style = self.styles[style_index]
                size_indices[photo_indices, style_index] = RATED_SIZES.index(advisor.choose_style_size(style))
                predictions[photo_indices, style_index] = [
                    advisor.predict_ratings(photo, style) for photo in self.photos[photo_indices]
                ]
        predicted, actual = (
            np.take_along_axis(table, size_indices, 2)[..., 0] for table in (predictions, self.mean_ratings)
        )
        return {
            "tau-b": kendalltau(predictions.ravel(), self.mean_ratings.ravel())[0],
            "tau-b among styles for one photo": float(
                np.mean([kendalltau(*pair)[0] for pair in zip(predicted, actual, strict=True)])
            ),
            "mean rating at the chosen size": actual.mean(),
        }


def main(dataset: DatasetArgument) -> None:
    indices = range(RATED_IMAGE_COUNT)
    samples = (AnalysisSample.from_image(load_rated_photo(dataset, index)) for index in indices)
    photos = np.array([extract_photo_features(sample, find_faces(sample)) for sample in samples])
    styles = [extract_style_features(load_rated_painting(dataset, index)) for index in indices]
    ratings = load_mean_ratings(dataset)
    trials = [CrossValidation(photos, styles, ratings, seed).compute_metrics() for seed in range(TRIAL_COUNT)]
    for name in trials[0]:
        values = [trial[name] for trial in trials]
        print(f"{name}: {np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})")
    size_means = ratings.mean((0, 1)).round(2).tolist()
    print("mean rating at each size:", dict(zip(RATED_SIZES, size_means, strict=True)))
    CrossValidation(photos, styles, ratings, 0).fit_advisor().save(PARAMETERS_PATH)


if __name__ == "__main__":
    typer.run(main)
