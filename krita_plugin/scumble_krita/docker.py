"""The docker, which displays the controller's state and forwards user input to it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from krita import DockWidget, Krita

from scumble_client.plugin import panel
from scumble_client.plugin.controller import PluginController
from scumble_client.plugin.gallery_controller import TABS

from .controls import create_control_widget
from .gallery import TabBar, TileView
from .menus import StrengthMapMenu, StyleMenu, escape_mnemonics
from .qt import Qt, QtCore, QtWidgets

SPACING = 3
MIN_LINE_COUNT = 34  # the height, in lines of text, at which the gallery and the main controls fit
LAYOUT_SETTING = "scumble", "has_arranged_docker"
LAYOUT_DELAY_MILLISECONDS = 300  # Krita restores its dockers just after it opens the first document


def create_label(text: str = "") -> Any:
    label = QtWidgets.QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    return label


def create_row(*widgets: Any) -> Any:
    layout = QtWidgets.QHBoxLayout()
    layout.setSpacing(SPACING)
    for widget in widgets:
        layout.addWidget(widget)
    return layout


def create_column(parent: Any, margin: int = 0) -> Any:
    column = QtWidgets.QVBoxLayout(parent)
    column.setContentsMargins(margin, margin, margin, margin)
    column.setSpacing(SPACING)
    return column


def create_form(parent: Any = None) -> Any:
    form = QtWidgets.QFormLayout(parent)
    form.setContentsMargins(0, 0, 0, 0)
    form.setSpacing(SPACING)
    return form


def display_text(label: Any, text: str) -> None:
    label.setText(text)
    label.setVisible(bool(text))


class Docker(DockWidget):
    def __init__(self, controller: PluginController) -> None:
        super().__init__()
        self.setWindowTitle("Scumble")
        self.setAcceptDrops(True)
        self.controller, self._has_requested_styles = controller, False
        self._displayed_preferences: object = None
        self._displayed_auto_values: object = None
        self._displayed_state: list[Any] = []
        self.buttons: dict[str, Any] = {}
        self.controls: dict[str, Any] = {}
        self.tab_bar, self.tile_view = TabBar(controller), TileView(controller)
        self.progress_bar, self.pick_help = QtWidgets.QProgressBar(), create_label()
        self.message_label, self.server_label = create_label(), create_label()
        self.hint_label, self.edit_label = create_label(), create_label()
        self.message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.server_label.setEnabled(False)

        self.scroll_area, page = QtWidgets.QScrollArea(), QtWidgets.QWidget()
        self.scroll_area.setWidgetResizable(True)
        self.scroll_area.setFrameShape(QtWidgets.QFrame.Shape.NoFrame)
        self.scroll_area.setWidget(self._create_settings())
        column, applier = create_column(page, SPACING), controller.applier
        column.addWidget(self.scroll_area, 1)
        hint_row = create_row(self.hint_label, self._create_button("Do It", controller.previewer.follow_hint))
        hint_row.setStretch(0, 1)
        column.addLayout(hint_row)
        for label in (self.message_label, self.edit_label):
            column.addWidget(label)
        column.addLayout(create_row(self.progress_bar, self._create_button("Cancel", controller.cancel)))
        column.addLayout(
            create_row(
                self._create_toggle("Preview", controller.previewer.set_enabled),
                self._create_button("Not Now", applier.dismiss_question),
                self._create_button("Keep Both", partial(applier.apply, "keep")),
                self._create_button("Replace", partial(applier.apply, "replace")),
                self._create_button("Apply", applier.apply),
            )
        )
        self.setWidget(page)

    def _create_button(self, text: str, callback: Callable[[], None] | None = None) -> Any:
        # A tool button, because a push button's minimum width would widen the docker.
        button = self.buttons[text] = QtWidgets.QToolButton(text=text)
        button.setSizePolicy(QtWidgets.QSizePolicy.Policy.Preferred, QtWidgets.QSizePolicy.Policy.Fixed)
        button.setToolTip(panel.TOOLTIPS[text])
        if callback:
            button.clicked.connect(lambda: callback())
        return button

    def _create_toggle(self, text: str, callback: Callable[[bool], None]) -> Any:
        button = self._create_button(text)
        button.setCheckable(True)
        button.clicked.connect(callback)
        return button

    def _create_menu_button(self, text: str, menu: Any) -> Any:
        button = self._create_button(text)
        button.setMenu(menu)
        button.setPopupMode(button.ToolButtonPopupMode.InstantPopup)
        button.setSizePolicy(QtWidgets.QSizePolicy.Policy.Ignored, QtWidgets.QSizePolicy.Policy.Fixed)
        return button

    def _create_settings(self) -> Any:
        controller, page, advanced_page = self.controller, QtWidgets.QWidget(), QtWidgets.QWidget()
        main_form, advanced_form, picker = create_form(), create_form(advanced_page), controller.picker
        advanced_form.setRowWrapPolicy(advanced_form.RowWrapPolicy.WrapLongRows)
        main_form.addRow("Style:", self._create_menu_button("Style From", StyleMenu(controller, self)))
        for control in panel.iterate_controls():
            widget = self.controls[control.name] = create_control_widget(
                control, partial(controller.set_preference, control.name)
            )
            (advanced_form if control.is_advanced else main_form).addRow(f"{control.label}:", widget)
        map_button = self._create_menu_button(panel.STRENGTH_MAP_LABEL, StrengthMapMenu(controller, self))
        map_row = create_row(map_button, self._create_button("Paint", controller.editor.create_strength_map))
        map_row.setStretch(0, 1)
        main_form.addRow("Map:", map_row)
        self.url_field, self.token_field = map(self._create_server_field, panel.SERVER_FIELDS)
        self.url_field.setPlaceholderText(panel.LOCAL_SERVER_LABEL)
        self.token_field.setEchoMode(QtWidgets.QLineEdit.EchoMode.Password)
        for label, field in zip(
            panel.SERVER_FIELDS.values(), (self.url_field, self.token_field), strict=True
        ):
            advanced_form.addRow(f"{label}:", field)

        more_button = self.buttons["More"] = QtWidgets.QToolButton(
            text="More", checkable=True, autoRaise=True
        )
        more_button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        more_button.toggled.connect(advanced_page.setVisible)
        more_button.toggled.connect(
            lambda expanded: more_button.setArrowType(
                Qt.ArrowType.DownArrow if expanded else Qt.ArrowType.RightArrow
            )
        )
        more_button.toggled.emit(False)

        column = create_column(page)
        column.addWidget(self.tab_bar)
        column.addWidget(self.tile_view, 1)
        column.addLayout(main_form)
        targets = panel.TARGET_BUTTONS.items()
        column.addLayout(
            create_row(*(self._create_button(text, partial(picker.pick_target, x)) for text, x in targets))
        )
        column.addLayout(
            create_row(
                self._create_toggle("Pick", picker.set_enabled),
                self._create_toggle("Invert", picker.set_inverted),
                self._create_button("Clear Pick", picker.clear_picks),
                self._create_toggle("Faces", controller.faces.set_enabled),
            )
        )
        shape_button = self._create_button("Next Shape", picker.cycle_shape)
        column.addLayout(
            create_row(shape_button, self._create_button("Make Selection", picker.make_selection))
        )
        more_row = create_row(more_button, self.server_label)
        more_row.setStretch(1, 1)
        self.server_label.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        column.addLayout(more_row)
        for widget in (self.pick_help, advanced_page):
            column.addWidget(widget)
        return page

    def _create_server_field(self, name: str) -> Any:
        field = QtWidgets.QLineEdit(getattr(self.controller.preferences, name))
        field.editingFinished.connect(lambda: self.controller.set_server_preference(name, field.text()))
        return field

    def refresh(self) -> None:
        controller = self.controller
        if (state := controller.display_state) == self._displayed_state:
            return
        self._displayed_state = state
        # Loading the styles starts the server, which is not needed until a document is open.
        if not self._has_requested_styles and controller.has_document:
            self._has_requested_styles = True
            QtCore.QTimer.singleShot(LAYOUT_DELAY_MILLISECONDS, self._make_room)
            controller.load_styles()
        self._refresh_controls()
        self._refresh_buttons()
        self.tab_bar.setCurrentIndex(TABS.index(controller.gallery.tab))
        self.tile_view.refresh()
        display_text(self.hint_label, controller.previewer.hint_text)
        display_text(self.message_label, controller.message)
        display_text(self.edit_label, controller.applier.question or controller.editor.status_text)
        self.server_label.setText(f"Server: {controller.connection.status}")
        display_text(self.pick_help, controller.click_help)
        label, fraction = controller.activity or ("", 0)
        self.progress_bar.setFormat(f"{label} %p%")
        self.progress_bar.setValue(10 * round(10 * fraction))  # each change repaints the whole window
        for widget in (self.progress_bar, self.buttons["Cancel"]):
            widget.setVisible(bool(label))

    def _refresh_controls(self) -> None:
        """Set the controls only after a change, so that a number that is being typed stays."""
        preferences, auto_values = self.controller.preferences, self.controller.auto_values
        if self._displayed_preferences is preferences and self._displayed_auto_values == auto_values:
            return
        self._displayed_preferences, self._displayed_auto_values = preferences, auto_values
        values = panel.get_control_values(preferences)
        for name, control in self.controls.items():
            control.display_value(values[name])
        for name, value in auto_values.items():
            self.controls[name].display_number(value)

    def _refresh_buttons(self) -> None:
        controller, buttons = self.controller, self.buttons
        picker, strength_map = controller.picker, controller.editor.strength_map
        buttons["Style From"].setText(escape_mnemonics(controller.style_name))
        map_name = strength_map.name if strength_map else panel.NO_STRENGTH_MAP_LABEL
        buttons[panel.STRENGTH_MAP_LABEL].setText(escape_mnemonics(map_name))
        buttons["Do It"].setVisible(bool(controller.previewer.hinted_change))
        buttons["Pick"].setChecked(picker.is_enabled)
        buttons["Faces"].setChecked(controller.faces.is_enabled)
        buttons["Invert"].setChecked(picker.region.is_inverted)
        buttons["Preview"].setChecked(controller.previewer.is_enabled)
        buttons["Clear Pick"].setEnabled(picker.can_clear)
        for name in ("Pick", "Invert", "Faces", "Preview", "Paint", *panel.TARGET_BUTTONS):
            buttons[name].setEnabled(controller.has_document)
        for name in ("Next Shape", "Make Selection"):
            buttons[name].setVisible(bool(picker.picks))
        buttons["Next Shape"].setEnabled(picker.has_shapes)
        for name in ("Apply", "Keep Both"):
            buttons[name].setEnabled(controller.has_document and not controller.applier.is_running)
        buttons["Keep Both"].setVisible(controller.editor.edit is not None)
        for name in ("Apply", "Not Now", "Replace"):
            buttons[name].setVisible(bool(controller.applier.question) != (name == "Apply"))

    def _make_room(self) -> None:
        """Move to a new column if the controls do not fit, but only once, so that a user's layout stays."""
        krita, window = Krita.instance(), self.parent()
        if self.isFloating() or not self.isVisible() or krita.readSetting(*LAYOUT_SETTING, ""):
            return
        krita.writeSetting(*LAYOUT_SETTING, "true")
        if self.height() < MIN_LINE_COUNT * self.fontMetrics().height():
            area = window.dockWidgetArea(self)
            neighbors = [x for x in krita.dockers() if x.isVisible() and window.dockWidgetArea(x) == area]
            widths = [self.width()] * len(neighbors)
            window.addDockWidget(area, self, Qt.Orientation.Horizontal)
            window.resizeDocks(neighbors, widths, Qt.Orientation.Horizontal)

    def closeEvent(self, event: Any) -> None:
        self.controller.hide_panel()
        super().closeEvent(event)

    def dragEnterEvent(self, event: Any) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: Any) -> None:
        for url in event.mimeData().urls():
            if url.isLocalFile():
                self.controller.use_file_as_style(url.toLocalFile())
        event.setDropAction(Qt.DropAction.CopyAction)  # a move would let the file manager delete the file
        event.accept()

    def canvasChanged(self, _: Any) -> None:
        """Do nothing. Krita requires this method, but the controller polls the active document."""
