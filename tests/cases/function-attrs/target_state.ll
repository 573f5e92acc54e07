; A target's own state is not inaccessible memory to LLVM 22.
; ARGS: -passes=function-attrs
declare void @set() memory(target_mem0: write)
declare void @log() memory(inaccessiblemem: write)

; CHECK: @sets() {{.*}}target_mem0: write
define void @sets() {
  call void @set()
  ret void
}

; CHECK: @logs() {{.*}}memory(inaccessiblemem: write)
define void @logs() {
  call void @log()
  ret void
}
