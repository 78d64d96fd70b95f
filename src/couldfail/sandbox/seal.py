"""The seccomp filter under which a fork makes calls with invented inputs.

It can compute and read files. It cannot write to a path, open a socket, start a program or send a signal.
"""

import sys

from couldfail.sandbox.supervisor import seccomp

# Each call's number on x86-64 and on 64-bit Arm, which lacks the older ones.
_ALLOWED = """
    read:0:63 write:1:64 close:3:57 stat:4 fstat:5:80 lstat:6 poll:7 lseek:8:62 mmap:9:222 mprotect:10:226 munmap:11:215
    brk:12:214 rt_sigaction:13:134 rt_sigprocmask:14:135 rt_sigreturn:15:139 ioctl:16:29 pread64:17:67 readv:19:65
    writev:20:66 access:21 pipe:22 select:23 sched_yield:24:124 mremap:25:216 madvise:28:233 dup:32:23 dup2:33
    nanosleep:35:101 getitimer:36:102 setitimer:38:103 getpid:39:172 recvfrom:45:207 getsockname:51:204
    getpeername:52:205 socketpair:53:199 getsockopt:55:209 clone:56:220 exit:60:93 wait4:61:260 uname:63:160 fcntl:72:25
    getcwd:79:17 chdir:80:49 readlink:89 gettimeofday:96:169 getrusage:98:165 sysinfo:99:179 times:100:153
    getuid:102:174 getgid:104:176 geteuid:107:175 getegid:108:177 getppid:110:173 sigaltstack:131:132 statfs:137:43
    fstatfs:138:44 gettid:186:178 futex:202:98 sched_getaffinity:204:123 getdents64:217:61 restart_syscall:219:128
    clock_gettime:228:113 clock_getres:229:114 clock_nanosleep:230:115 exit_group:231:94 epoll_wait:232 epoll_ctl:233:21
    newfstatat:262:79 readlinkat:267:78 faccessat:269:48 pselect6:270:72 ppoll:271:73 set_robust_list:273:99
    epoll_pwait:281:22 eventfd2:290:19 epoll_create1:291:20 dup3:292:24 pipe2:293:59 getrandom:318:278 statx:332:291
    rseq:334:293 clone3:435:435 faccessat2:439:439
"""


def seal_filter() -> bytes | None:
    """None on a system that has no such filters."""
    if sys.platform != "linux":
        return None
    return seccomp.allowing([[int(number) for number in call.split(":")[1:]] for call in _ALLOWED.split()])
