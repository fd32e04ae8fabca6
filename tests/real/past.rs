//! What has happened to a window before a test begins.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Past {
    Nothing,
    /// It had a conversation, and the user typed `/clear`.
    Cleared,
    /// It had a conversation, and the user closed it and started the client again.
    Reopened,
}

/// Makes three tests of each function that takes a [`Past`].
macro_rules! with_each_past {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use crate::past::Past;

            #[test]
            fn at_first() {
                super::$test(Past::Nothing);
            }

            #[test]
            fn after_clear() {
                super::$test(Past::Cleared);
            }

            #[test]
            fn after_reopening() {
                super::$test(Past::Reopened);
            }
        }
    )+};
}

pub(crate) use with_each_past;
