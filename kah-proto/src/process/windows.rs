//! Whose a process is.

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::ConvertSidToStringSidA;
use windows_sys::Win32::Security::{GetTokenInformation, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::System::Threading::{
    OpenProcess, OpenProcessToken, PROCESS_QUERY_LIMITED_INFORMATION,
};

/// The SID of the user, as text.
pub fn user_of(pid: u32) -> io::Result<String> {
    let check = |succeeded: bool| {
        if succeeded {
            Ok(())
        } else {
            Err(io::Error::last_os_error())
        }
    };
    // Aligned for a `TOKEN_USER`, with room for the longest SID after it.
    let mut user = [0u64; 32];
    let mut token = null_mut();
    let mut text = null_mut();
    // SAFETY: each handle and pointer is used only after the call that gave it has succeeded, and is freed once.
    unsafe {
        let process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, 0, pid);
        let process = check(!process.is_null()).map(|()| OwnedHandle::from_raw_handle(process))?;
        check(OpenProcessToken(process.as_raw_handle(), TOKEN_QUERY, &mut token) != 0)?;
        let token = OwnedHandle::from_raw_handle(token);
        check(
            GetTokenInformation(
                token.as_raw_handle(),
                TokenUser,
                user.as_mut_ptr().cast(),
                size_of_val(&user) as u32,
                &mut 0,
            ) != 0,
        )?;
        check(
            ConvertSidToStringSidA((*user.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text) != 0,
        )?;
        let sid = std::ffi::CStr::from_ptr(text.cast())
            .to_string_lossy()
            .into_owned();
        LocalFree(text.cast());
        Ok(sid)
    }
}

/// Fails if the process is another user's.
pub fn require_same_user(pid: u32) -> io::Result<()> {
    let user = user_of(pid)?;
    if user == user_of(std::process::id())? {
        return Ok(());
    }
    Err(io::Error::new(
        io::ErrorKind::PermissionDenied,
        format!("it belongs to user {user}"),
    ))
}
