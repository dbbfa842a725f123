from scumble_client.geometry import Bounds
from scumble_client.plugin.face_controller import FaceClick, toggle_face

FACE = Bounds(10, 10, 30, 30)


def test_second_click_on_a_face_reverts_the_first():
    removed, added = toggle_face((), [FACE], 12, 28), toggle_face((), [], 12, 28)
    assert (removed, added) == ((FaceClick(20, 20, 10),), (FaceClick(12, 28),))
    assert toggle_face(removed, [], 27, 13) == toggle_face(added, [FACE], 27, 13) == ()


def test_faces_and_clicks_map_between_canvas_preview_and_crop(editor, controller):
    editor.source.canvas, editor.client.faces = Bounds.from_size(2700, 1200), [FACE]
    editor.source.selection_bounds = Bounds(100, 200, 700, 600)
    controller.faces.set_enabled(True)
    editor.run_until_idle()
    assert controller.faces.outlines == [Bounds(120, 220, 160, 260)]
    controller.picker.add_gesture("new", (400, 300))
    editor.run_until_idle()
    result = editor.apply_style()
    assert not controller.faces.clicks
    editor.activate_layer(result)
    editor.apply_style()
    preview, *applied = editor.client.get_requests("run")[-3:]
    assert preview.face_clicks == [(150, 50)]
    for request in applied:
        assert request.face_clicks == [(400 - request.within[0], 300 - request.within[1])]


def test_face_mode_and_pick_mode_exclude_each_other(editor, controller):
    controller.picker.set_enabled(True)
    controller.faces.set_enabled(True)
    assert not controller.picker.is_enabled
    controller.picker.set_enabled(True)
    assert not controller.faces.is_enabled
