"""A widget for each kind of control."""

from collections.abc import Callable
from typing import Any

from scumble_client.options import AUTO
from scumble_client.plugin.panel import SLIDER_STEPS, Control, SliderScale

from .qt import Qt, QtCore, QtWidgets


class ChoiceControl(QtWidgets.QComboBox):
    def __init__(self, labels: dict[Any, str], on_change: Callable[[Any], None]) -> None:
        super().__init__()
        self.values = list(labels)
        self.addItems(labels.values())
        self.setSizeAdjustPolicy(self.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.activated.connect(lambda index: on_change(self.values[index]))

    def display_value(self, value: Any) -> None:
        self.setCurrentIndex(self.values.index(value))


class SwitchControl(QtWidgets.QCheckBox):
    def __init__(self, on_change: Callable[[Any], None]) -> None:
        super().__init__()
        self.clicked.connect(on_change)

    def display_value(self, value: Any) -> None:
        self.setChecked(value)


class NumberControl(QtWidgets.QWidget):
    """Those of a slider, a spin box and an `auto` checkbox that suit the option."""

    def __init__(self, scale: SliderScale, on_change: Callable[[Any], None]) -> None:
        super().__init__()
        self.scale, self.auto_checkbox = scale, QtWidgets.QCheckBox("Auto")
        self.slider, self.spin_box = QtWidgets.QSlider(Qt.Orientation.Horizontal), QtWidgets.QDoubleSpinBox()
        self.slider.setRange(0, SLIDER_STEPS)
        self.spin_box.setDecimals(scale.decimals)
        self.spin_box.setSingleStep(scale.increment)
        self.spin_box.setRange(scale.minimum, scale.maximum)
        self.spin_box.setKeyboardTracking(False)
        self.display_value(scale.initial_value)
        self.slider.valueChanged.connect(lambda step: self.spin_box.setValue(scale.get_value(step)))
        self.spin_box.valueChanged.connect(on_change)
        self.auto_checkbox.clicked.connect(
            lambda checked: on_change(AUTO if checked else self.spin_box.value())
        )
        row = QtWidgets.QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(4)
        for widget in scale.arrange_widgets(self.slider, self.spin_box, self.auto_checkbox, QtWidgets.QLabel):
            row.addWidget(widget)

    def display_value(self, value: Any) -> None:
        self.auto_checkbox.setChecked(value == AUTO)
        if value != AUTO:
            self.display_number(value)

    def display_number(self, value: float | None) -> None:
        """None is an automatic value that is not known yet."""
        with QtCore.QSignalBlocker(self.spin_box), QtCore.QSignalBlocker(self.slider):
            if value is None:
                self.spin_box.clear()
                return
            self.spin_box.setValue(value)
            if not self.slider.isSliderDown():
                self.slider.setValue(self.scale.find_step(value))


def create_control_widget(
    control: Control, on_change: Callable[[Any], None]
) -> ChoiceControl | SwitchControl | NumberControl:
    widget: ChoiceControl | SwitchControl | NumberControl
    if isinstance(control.kind, SliderScale):
        widget = NumberControl(control.kind, on_change)
    elif control.kind:
        widget = ChoiceControl(control.kind, on_change)
    else:
        widget = SwitchControl(on_change)
    widget.setToolTip(control.tooltip)
    return widget
