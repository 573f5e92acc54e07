source_filename = "every construct"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

module asm "nop"

%0 = type <{ i8, i32 }>
%"odd name" = type { %0, [2 x <4 x float>], target("spirv.Image", i8, 1) }
%hidden = type opaque

$group = comdat largest

@0 = private unnamed_addr constant [4 x i8] c"a\0A\\\00", align 1
@wide = internal thread_local(initialexec) addrspace(1) global i300 -1234567890123456789012345678901234567890123456789, section "s"
@floats = weak_odr hidden global { half, bfloat, float, double, x86_fp80, fp128, ppc_fp128 } { half 0xH3C00, bfloat 0xR3F80, float 0x7FF4000000000000, double 1.500000e-07, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000 }, comdat($group), !note !0
@outside = external global %hidden
@distance = global i64 sub (i64 ptrtoint (ptr @floats to i64), i64 ptrtoint (ptr getelementptr inbounds nuw inrange(-1, 3) (i8, ptr @0, i64 1) to i64))
@other = alias i8, getelementptr (i8, ptr @0, i64 2)
@picked = ifunc void (), ptr @resolver

declare i32 @personality(...)

declare !note !0 x86_regcallcc noundef range(i32 0, 9) i32 @callee(ptr byval(%0) align 4, ...) #0

define ptr @resolver() prefix i32 1 {
  ret ptr dso_local_equivalent @resolver
}

define <4 x i32> @values(<4 x i32> %v, { i8, [2 x float] } %s, <vscale x 2 x i1> %mask, ptr %p) {
  %sum = add nuw nsw <4 x i32> %v, splat (i32 1)
  %lane = extractelement <4 x i32> %sum, i64 0
  %with = insertelement <4 x i32> poison, i32 %lane, i8 1
  %mixed = shufflevector <4 x i32> %v, <4 x i32> %with, <4 x i32> <i32 0, i32 poison, i32 5, i32 2>
  %float = extractvalue { i8, [2 x float] } %s, 1, 0
  %negated = fneg nnan ninf float %float
  %again = insertvalue { i8, [2 x float] } %s, float %negated, 1, 1
  %less = fcmp fast olt float %float, -0.000000e+00
  %same = icmp samesign ult i32 %lane, 3
  %narrow = trunc nuw i32 %lane to i8
  %broad = zext nneg i8 %narrow to i64
  %many = getelementptr nusw i32, ptr %p, <4 x i32> %v
  %steady = freeze <vscale x 2 x i1> %mask
  %"a b" = select i1 %less, <4 x i32> %mixed, <4 x i32> zeroinitializer
  ret <4 x i32> %"a b"
}

define void @memory(ptr %p, ...) {
  %slots = alloca i32, i64 4, align 16
  %a = load atomic volatile i32, ptr %p syncscope("agent") acquire, align 4, !range !1
  store atomic i32 %a, ptr %slots release, align 4
  %pair = cmpxchg weak volatile ptr %p, i32 0, i32 %a acq_rel monotonic, align 4
  %old = atomicrmw fmax ptr %p, float 1.000000e+00 seq_cst, align 4
  fence syncscope("singlethread") seq_cst
  %next = va_arg ptr %p, i64
  musttail call void (ptr, ...) @memory(ptr %p, ...)
  ret void
}

define i32 @control(i32 %x, ptr %p) personality ptr @personality {
entry:
  switch i32 %x, label %calls [
    i32 1, label %join
    i32 2, label %join
  ], !prof !2

calls:
  %r = invoke x86_regcallcc i32 (ptr, ...) @callee(ptr byval(%0) align 4 %p, i8 signext 1) #0 [ "deopt"(i32 %x), "other"() ]
          to label %assembly unwind label %pad

assembly:
  callbr void asm sideeffect inteldialect "jmp $0", "!i"()
          to label %jump [label %join]

jump:
  indirectbr ptr blockaddress(@control, %join), [label %join]

join:
  %all = phi i32 [ 3, %jump ], [ 0, %entry ], [ %r, %assembly ], [ 0, %entry ]
  ret i32 %all

pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
}

define void @funclets() personality ptr @personality {
entry:
  invoke void @funclets()
          to label %done unwind label %dispatch

dispatch:
  %switch = catchswitch within none [label %handler] unwind label %cleanup

handler:
  %catch = catchpad within %switch [ptr null, i32 64]
  catchret from %catch to label %done

cleanup:
  %pad = cleanuppad within none []
  cleanupret from %pad unwind to caller

done:
  unreachable
}

attributes #0 = { nounwind alignstack=16 memory(argmem: read) "key"="value" }

!named = !{!0, !3}

!0 = distinct !{!0, null, !"text", ptr @resolver}
!1 = !{i32 0, i32 7}
!2 = !{!"branch_weights", !"expected", i32 1, i32 2, i32 3}
!3 = !DIDerivedType(tag: DW_TAG_member, name: "a;b", baseType: null, flags: DIFlagPublic | DIFlagArtificial, extraData: i64 -1)
