// The helper process, and lines of JSON to and from it.
#pragma once

#include "llvm/Support/Errno.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

#include <csignal>
#include <dlfcn.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

namespace backedge {
using namespace llvm;

inline Error failure(const Twine &Message) { return createStringError(inconvertibleErrorCode(), Message); }

class Channel {
public:
  Channel() = default;
  Channel(const Channel &) = delete;
  ~Channel() { close(); }

  bool isOpen() const { return Helper != 0; }

  Error open() {
    int Ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, Ends) != 0)
      return failure("there is no socket for its helper: " + sys::StrError());
    posix_spawn_file_actions_t Actions;
    posix_spawn_file_actions_init(&Actions);
    posix_spawn_file_actions_adddup2(&Actions, Ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&Actions, Ends[1], STDOUT_FILENO);
    std::string Program = helperPath(), Command = "serve-plugin", Version = BACKEDGE_PROTOCOL;
    char *Arguments[] = {Program.data(), Command.data(), Version.data(), nullptr};
    int Status = posix_spawn(&Helper, Program.c_str(), &Actions, nullptr, Arguments, environ);
    posix_spawn_file_actions_destroy(&Actions);
    ::close(Ends[1]);
    Socket = Ends[0];
    if (Status == 0)
      return Error::success();
    Helper = 0;
    return failure("cannot run " + Program + ": " + sys::StrError(Status));
  }

  /// The helper has nothing to save, so it is not asked.
  void close() {
    if (Socket >= 0)
      ::close(std::exchange(Socket, -1));
    if (pid_t Process = std::exchange(Helper, 0)) {
      kill(Process, SIGKILL);
      sys::RetryAfterSignal(-1, waitpid, Process, nullptr, 0);
    }
    Received.clear();
  }

  Error send(const json::Value &Message) {
    std::string Line;
    raw_string_ostream(Line) << Message << '\n';
    for (StringRef Rest = Line; !Rest.empty();) {
      if (Error Late = await(POLLOUT))
        return Late;
      ssize_t Count = ::send(Socket, Rest.data(), Rest.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
      if (Count < 0 && errno != EINTR && errno != EAGAIN)
        return failure("its helper has stopped");
      Rest = Rest.drop_front(std::max<ssize_t>(Count, 0));
    }
    return Error::success();
  }

  Expected<json::Value> receive() {
    size_t End = Received.find('\n');
    while (End == std::string::npos) {
      if (Error Late = await(POLLIN))
        return Late;
      char Buffer[1 << 14];
      ssize_t Count = sys::RetryAfterSignal(-1, ::read, Socket, &Buffer[0], sizeof Buffer);
      if (Count <= 0)
        return failure("its helper has stopped");
      Received.append(Buffer, Count);
      End = Received.find('\n', Received.size() - Count);
    }
    Expected<json::Value> Message = json::parse(StringRef(Received).take_front(End));
    Received.erase(0, End + 1);
    return Message;
  }

private:
  /// The launcher names itself. `backedge plugin` leaves a link beside this library.
  static std::string helperPath() {
    if (const char *Named = getenv("BACKEDGE_HELPER"))
      return Named;
    static const char Anchor = 0;
    Dl_info Library{};
    dladdr(&Anchor, &Library);
    return (sys::path::parent_path(Library.dli_fname) + "/backedge").str();
  }

  Error await(short Event) const {
    uint16_t Seconds = 60;
    if (const char *Limit = getenv("BACKEDGE_TIMEOUT"))
      StringRef(Limit).getAsInteger(10, Seconds);
    pollfd Wanted{Socket, Event, 0};
    if (sys::RetryAfterSignal(-1, poll, &Wanted, 1, Seconds * 1000) > 0)
      return Error::success();
    return failure("its helper has not answered for " + Twine(Seconds) + " s");
  }

  int Socket = -1;
  pid_t Helper = 0;
  std::string Received;
};
} // namespace backedge
