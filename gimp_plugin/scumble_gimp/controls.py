"""A widget for each kind of control."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gi.repository import GObject, Gtk

from scumble_client.options import AUTO
from scumble_client.plugin.panel import SLIDER_STEPS, Control, SliderScale

ChangeCallback = Callable[[Any], None]


class SignalRouter:
    """Connects signals that can be blocked together. GTK emits them for programmatic changes too."""

    def __init__(self) -> None:
        self._is_blocked = False

    def connect(self, widget: GObject.Object, signal: str, callback: Callable[[], None]) -> None:
        widget.connect(signal, lambda *_: None if self._is_blocked else callback())

    @contextmanager
    def block_callbacks(self) -> Iterator[None]:
        was_blocked, self._is_blocked = self._is_blocked, True
        try:
            yield
        finally:
            self._is_blocked = was_blocked


class ChoiceControl(Gtk.ComboBoxText):
    def __init__(self, labels: dict[Any, str], signals: SignalRouter, on_change: ChangeCallback) -> None:
        super().__init__(hexpand=True)
        self.values = list(labels)
        for label in labels.values():
            self.append_text(label)
        signals.connect(self, "changed", lambda: on_change(self.values[self.get_active()]))

    def display_value(self, value: Any) -> None:
        self.set_active(self.values.index(value))


class SwitchControl(Gtk.CheckButton):
    def __init__(self, signals: SignalRouter, on_change: ChangeCallback) -> None:
        super().__init__()
        signals.connect(self, "toggled", lambda: on_change(self.get_active()))

    def display_value(self, value: Any) -> None:
        self.set_active(value)


class NumberControl(Gtk.Box):
    """Those of a slider, a spin box and an `auto` checkbox that suit the option."""

    def __init__(self, scale: SliderScale, signals: SignalRouter, on_change: ChangeCallback) -> None:
        super().__init__(spacing=4, hexpand=True)
        self.scale, self.auto_checkbox = scale, Gtk.CheckButton(label="Auto")
        self.slider = Gtk.Scale.new_with_range(Gtk.Orientation.HORIZONTAL, 0, SLIDER_STEPS, 1)
        self.slider.set_draw_value(False)
        self.spin_box = Gtk.SpinButton.new_with_range(scale.minimum, scale.maximum, scale.increment)
        self.spin_box.set_digits(scale.decimals)
        self._is_blank = False
        # Returning True keeps GTK from writing the number into the empty field.
        self.spin_box.connect("output", lambda _: self._is_blank and not self.spin_box.get_text())
        self.display_value(scale.initial_value)
        signals.connect(
            self.slider,
            "value-changed",
            lambda: on_change(self._round_value(scale.get_value(self.slider.get_value()))),
        )
        signals.connect(self.spin_box, "value-changed", lambda: self._report_typed_value(on_change))
        signals.connect(
            self.auto_checkbox,
            "toggled",
            lambda: on_change(
                AUTO if self.auto_checkbox.get_active() else self._round_value(self.spin_box.get_value())
            ),
        )
        for widget in scale.arrange_widgets(self.slider, self.spin_box, self.auto_checkbox, Gtk.Label.new):
            self.pack_start(widget, widget is self.slider, True, 0)

    def _round_value(self, value: float) -> float:
        return round(value, self.scale.decimals)

    def _report_typed_value(self, on_change: ChangeCallback) -> None:
        if self.spin_box.get_text():  # leaving a blank field sets it to the minimum
            on_change(self._round_value(self.spin_box.get_value()))

    def display_value(self, value: Any) -> None:
        self.auto_checkbox.set_active(value == AUTO)
        if value != AUTO:
            self.display_number(value)

    def display_number(self, value: float | None) -> None:
        """Show `value`, or a blank field for None. An unchanged value keeps the text that is being typed."""
        was_blank, self._is_blank = self._is_blank, value is None
        if value is None:
            if not was_blank:
                self.spin_box.set_text("")
            return
        value = self._round_value(value)  # or leaving the field would round it, as a change by the user
        if was_blank or value != self.spin_box.get_value():
            self.spin_box.set_value(value)
        if (
            self.scale.has_slider
            and self._round_value(self.scale.get_value(self.slider.get_value())) != value
        ):
            self.slider.set_value(self.scale.find_step(value))


def create_control_widget(control: Control, signals: SignalRouter, on_change: ChangeCallback) -> Any:
    widget: ChoiceControl | SwitchControl | NumberControl
    if isinstance(control.kind, SliderScale):
        widget = NumberControl(control.kind, signals, on_change)
    elif control.kind:
        widget = ChoiceControl(control.kind, signals, on_change)
    else:
        widget = SwitchControl(signals, on_change)
    widget.set_tooltip_text(control.tooltip)
    return widget
