from scumble_client import InputError, ScumbleError

UNRANKED_STYLES = ["impasto", "ink", "mosaic"]


def list_styles(controller):
    return controller.catalog.list_styles(controller.preferences)


def test_unreadable_style_is_omitted(editor, controller):
    def reject_ink(request):
        if request.style == "ink":
            raise InputError("bad_image", "Corrupt.")

    editor.client.hooks["thumbnail"] = reject_ink
    controller.load_styles()
    editor.run_until_idle()
    assert controller.catalog.thumbnails == {"impasto": b"impasto", "mosaic": b"mosaic"}


def test_ranking_orders_styles_only_while_enabled(editor, controller):
    editor.poll_document()
    assert editor.client.requests == []
    controller.set_preference("best_first", True)
    editor.poll_document()
    assert list_styles(controller) == ["mosaic", "ink", "impasto"]
    assert not controller.previewer.is_enabled
    controller.set_preference("best_first", False)
    assert list_styles(controller) == UNRANKED_STYLES


def test_ranking_is_repeated_only_after_an_edit(editor, controller):
    controller.set_preference("best_first", True)
    editor.poll_document()
    editor.poll_document()
    assert len(editor.client.get_requests("advise")) == 1
    editor.client.ratings["ink"] = 0.8
    editor.source.revision += 1
    editor.poll_document()
    assert list_styles(controller) == ["ink", "mosaic", "impasto"]


def test_style_files_are_ranked_and_missing_ones_come_last(editor, controller, tmp_path):
    missing_path, path = str(tmp_path / "missing.png"), str(tmp_path / "style.png")
    (tmp_path / "style.png").write_bytes(b"png")
    controller.use_file_as_style(missing_path)
    controller.use_file_as_style(path)
    controller.set_preference("best_first", True)
    editor.run_until_idle()
    editor.poll_document()
    assert list_styles(controller) == [path, "mosaic", "ink", "impasto", missing_path]


def test_empty_region_is_not_ranked_or_reported(editor, controller):
    editor.source.has_no_pixels = True
    controller.set_preference("best_first", True)
    editor.poll_document()
    assert list_styles(controller) == UNRANKED_STYLES
    assert controller.error is None


def test_ranking_does_not_clear_an_error(editor, controller):
    editor.client.fail_with("run", ScumbleError("internal", "Failed."))
    controller.set_preference("best_first", True)
    controller.applier.apply()
    editor.run_until_idle()
    editor.poll_document()
    assert controller.error.code == "internal"
