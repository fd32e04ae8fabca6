// This system's service file. The mains pass it in, because a published `kahctl` crate could not reach this folder.
if cfg!(windows) {
    include_str!("kahd.cmd")
} else if cfg!(target_os = "macos") {
    include_str!("kahd.plist")
} else {
    include_str!("kahd.service")
}
