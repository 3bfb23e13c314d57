"""A rig's state in words, for the command line and for diagnostics."""

import numpy as np

from pose3d_ros.rig.cameras import Camera, Rig, Trust


def rig_summary(rig: Rig, locked: bool) -> str:
    """One line."""
    if len(rig.cameras) == 1:
        state = "one camera"
    elif locked:
        state = "locked"
    elif rig.locked:
        state = "loaded, and not yet confirmed by what is seen"
    else:
        state = "provisional" if rig.fixed.sum() > 1 else "not solved, so single views are lifted"
    floor = "the floor is a guess" if rig.floor_is_guess else "floor from the feet"
    floor = "floor from the camera height" if rig.floor_is_given else floor
    return "; ".join(filter(None, [state, f"scale from {rig.scale_source}", floor, rig.advice]))


def camera_summary(camera: Camera) -> str:
    """One line."""
    if camera.trust == Trust.UNPLACED:
        return "unplaced: it has shared nobody with the other cameras"
    field = np.degrees(2 * np.arctan(camera.lens.size[0] / 2 / camera.lens.focal[0]))
    x, y, z = camera.position
    parts = [camera.trust.name.lower(), f"at ({x:.2f}, {y:.2f}, {z:.2f}) m", f"{field:.0f}° wide"]
    if np.isfinite(camera.uncertainty):
        parts.append(
            f"±{np.degrees(camera.uncertainty):.1f}°, rays miss by {1000 * camera.residual:.0f} mm"
        )
    if abs(camera.delay) > 0.005:
        parts.append(f"clock {-1000 * camera.delay:+.0f} ms")
    return ", ".join(parts)
