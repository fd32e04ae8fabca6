@rem Written by `kahctl service install`. The code page is for paths that are not ASCII.
@chcp 65001 >nul
@set "KAH_HOME=@KAH_HOME@"
@"@KAHD@" --service --detach
