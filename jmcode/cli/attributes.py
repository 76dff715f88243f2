"""Copies a file's attributes to its output, so that no user gains a permission."""

import os
import stat
from contextlib import suppress

from jmcode.cli.inputs import ACL_ATTRIBUTE, Input

_SPECIAL_BITS = stat.S_ISUID | stat.S_ISGID | stat.S_ISVTX


def copy_attributes(source: Input, descriptor: int) -> bool:
    """Copy the owner, mode, ACL, user attributes and times of `source` where permitted.

    Return whether its setuid, setgid and sticky bits and its ACL were preserved.
    """
    if not source.is_regular:
        umask = os.umask(0o077)
        os.umask(umask)
        with suppress(OSError):
            os.fchmod(descriptor, 0o666 & ~umask)
        return True
    status, attributes = source.status, dict(source.extended_attributes)
    acl = attributes.pop(ACL_ATTRIBUTE, None)
    for name, value in attributes.items():
        with suppress(OSError):
            os.setxattr(descriptor, name, value)
    has_group = _change_owner(descriptor, -1, status.st_gid)
    has_acl = _replace_acl(descriptor, acl if has_group else None)
    mode = status.st_mode & 0o777
    if acl and not has_acl:  # The group bits are the ACL's mask, and its entries may deny access.
        mode &= 0o700
    elif not has_group:
        shared = mode >> 3 & mode & 0o7
        mode = mode & 0o700 | shared << 3 | shared
    with suppress(OSError):
        os.fchmod(descriptor, mode)
    with suppress(OSError):
        os.utime(descriptor, ns=(status.st_atime_ns, status.st_mtime_ns))
    has_owner = _change_owner(descriptor, status.st_uid, -1)
    # Changing the owner clears these bits, and they must never apply to another user or group.
    special_bits = status.st_mode & _SPECIAL_BITS
    if special_bits and has_owner and has_group:
        with suppress(OSError):
            os.fchmod(descriptor, mode | special_bits)
    return has_acl == bool(acl) and os.fstat(descriptor).st_mode & _SPECIAL_BITS == special_bits


def _change_owner(descriptor: int, user_id: int, group_id: int) -> bool:
    try:
        os.fchown(descriptor, user_id, group_id)
    except OSError:
        return False
    return True


def _replace_acl(descriptor: int, acl: bytes | None) -> bool:
    """Remove an ACL inherited from the directory. Return whether `acl` was set instead."""
    with suppress(OSError):
        os.removexattr(descriptor, ACL_ATTRIBUTE)
    with suppress(OSError):
        if acl:
            os.setxattr(descriptor, ACL_ATTRIBUTE, acl)
            return True
    return False
