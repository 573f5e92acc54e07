//! The functions that LLVM knows by their names. It folds and rewrites calls to them, so they are [builtins](crate::builtin).

use backedge_interp::Program;

const NAMES: &str = "\
    access acosh asinh atanh atof bcopy bzero cabs calloc chmod chown clearerr closedir ctermid erf erfc execl execle \
    execlp execv execvP execve execvp execvpe fclose fdim fdopen feof ferror ffs ffsl ffsll fgetc fgetpos fgets fileno \
    finite fiprintf flockfile fls flsl flsll fmaximum_num fminimum_num fopen fork fread frexp fscanf fseek fseeko \
    fsetpos fstat fstatvfs ftell ftello ftrylockfile funlockfile getc getchar getenv getitimer getlogin_r getpwnam gets \
    gettimeofday htonl htons ilogb iprintf isascii isdigit lchown lgamma logb lstat memccpy memrchr memset_pattern4 \
    memset_pattern8 memset_pattern16 mkdir mktime modf nan nextafter nexttoward ntohl ntohs open opendir pclose perror \
    popen pread pvalloc pwrite qsort read readlink reallocarray reallocf realpath remainder remove remquo rename rewind \
    rmdir scalbln scanf setbuf setitimer setvbuf sincos siprintf sscanf stat statvfs stpncpy strcasecmp strcoll strlcat \
    strlcpy strncasecmp strndup strtod strtof strtok strtok_r strtold strxfrm system tgamma times tmpfile toascii uname \
    ungetc unlink unsetenv utime utimes valloc vec_calloc vec_free vec_malloc vec_realloc vfscanf vscanf vsscanf wcslen \
    _setjmp setjmp _longjmp longjmp";

const PREFIXES: [&str; 8] = ["__", "_Zn", "_Zd", "??2", "??3", "??_", "_IO_", "objc_"];

pub fn is_known_to_llvm(name: &[u8]) -> bool {
    let is_listed =
        |name: &[u8]| NAMES.split(' ').any(|known| known.as_bytes() == name) || Program::is_in_library(name);
    let stems = ["f", "l", "64", "_unlocked"].into_iter().filter_map(|suffix| name.strip_suffix(suffix.as_bytes()));
    PREFIXES.iter().any(|prefix| name.starts_with(prefix.as_bytes()))
        || is_listed(name)
        || stems.into_iter().any(is_listed)
}
