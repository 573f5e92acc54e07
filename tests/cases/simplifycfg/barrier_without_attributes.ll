; LLVM knows that this intrinsic is convergent, though its declaration does not say so.
; ARGS: -passes=simplifycfg<hoist-common-insts;sink-common-insts>
; CHECK: one:
; CHECK-NEXT: @llvm.amdgcn.s.barrier()
; CHECK: two:
; CHECK-NEXT: @llvm.amdgcn.s.barrier()
declare void @llvm.amdgcn.s.barrier()
declare void @left()
declare void @right()
define void @subject(i1 %which) {
entry:
  br i1 %which, label %one, label %two
one:
  call void @llvm.amdgcn.s.barrier()
  call void @left()
  ret void
two:
  call void @llvm.amdgcn.s.barrier()
  call void @right()
  ret void
}
