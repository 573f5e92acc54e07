; Facts that a pass is tempted to keep when it moves or merges an instruction. Every opt from 16 on must read this.

declare i32 @llvm.ctpop.i32(i32)
declare i16 @llvm.ctpop.i16(i16)
declare i32 @llvm.umax.i32(i32, i32)
declare i32 @llvm.fshl.i32(i32, i32, i32)
declare void @see(i16) memory(none)

; The first load breaks its !range and is poison, harmlessly; the second promises nothing.
define i32 @two_loads(ptr %cell, i1 %narrow) {
  %tight = load i32, ptr %cell, align 4, !range !0
  %twice = shl i32 %tight, 1
  %plain = load i32, ptr %cell, align 4
  %out = select i1 %narrow, i32 %twice, i32 %plain
  ret i32 %out
}
!0 = !{i32 2, i32 6}

; Two loads of one cell, in different blocks, promise different ranges; the cell holds 70.
@two_ranges.level = global i32 70, align 4
@two_ranges.hits = global i32 0, align 4
define i32 @two_ranges(i1 %small) {
entry:
  %early = load i32, ptr @two_ranges.level, align 4, !range !1
  br i1 %small, label %note, label %tail
note:
  store i32 %early, ptr @two_ranges.hits, align 4
  br label %tail
tail:
  %late = load i32, ptr @two_ranges.level, align 4, !range !2
  ret i32 %late
}
define i32 @two_ranges.call() {
  %r = call i32 @two_ranges(i1 false)
  ret i32 %r
}
!1 = !{i32 1, i32 8}
!2 = !{i32 64, i32 96}

; The slot holds null, so the !nonnull load is poison, but only the unchosen select arm uses it.
@pointer_and_bits.slot = global ptr null, align 8
define i32 @pointer_and_bits(ptr %cell, i1 %trusted) {
  %handle = load ptr, ptr %cell, align 8, !nonnull !3
  %addr = ptrtoint ptr %handle to i64
  %page = lshr i64 %addr, 12
  %raw = load i64, ptr %cell, align 8
  %biased = add i64 %raw, 40
  %pick = select i1 %trusted, i64 %page, i64 %biased
  %out = trunc i64 %pick to i32
  ret i32 %out
}
define i32 @pointer_and_bits.call() {
  %r = call i32 @pointer_and_bits(ptr @pointer_and_bits.slot, i1 false)
  ret i32 %r
}
!3 = !{}

; One load can be hoisted above a fork; only one successor promises a range.
@fork_range.cell = global i32 0, align 4
define i32 @fork_range(ptr %p, ptr %q, i1 %reset, i1 %join) {
entry:
  store i32 33, ptr %q, align 4
  br i1 %reset, label %clear, label %fork
clear:
  store i32 2, ptr %p, align 4
  br label %merge
fork:
  br i1 %join, label %merge, label %side
merge:
  %shared = load i32, ptr %p, align 4, !range !4
  ret i32 %shared
side:
  %own = load i32, ptr %p, align 4
  %out = add i32 %own, 100
  ret i32 %out
}
define i32 @fork_range.call() {
  %r = call i32 @fork_range(ptr @fork_range.cell, ptr @fork_range.cell, i1 false, i1 false)
  ret i32 %r
}
!4 = !{i32 0, i32 4}

; One load can be hoisted above a fork to serve both successors, which use different TBAA types.
@fork_tags.cell = global i32 0, align 4
define i32 @fork_tags(ptr %p, ptr %q, i1 %reset, i1 %join) {
entry:
  store i32 33, ptr %q, align 4, !tbaa !8
  br i1 %reset, label %clear, label %fork
clear:
  store i32 2, ptr %p, align 4
  br label %merge
fork:
  br i1 %join, label %merge, label %side
merge:
  %shared = load i32, ptr %p, align 4, !tbaa !9
  ret i32 %shared
side:
  %own = load i32, ptr %p, align 4, !tbaa !8
  %out = add i32 %own, 100
  ret i32 %out
}
define i32 @fork_tags.call() {
  %r = call i32 @fork_tags(ptr @fork_tags.cell, ptr @fork_tags.cell, i1 false, i1 false)
  ret i32 %r
}
!5 = !{!"facts root"}
!6 = !{!"counter", !5, i64 0}
!7 = !{!"length", !5, i64 0}
!8 = !{!6, !6, i64 0}
!9 = !{!7, !7, i64 0}

; The bit count breaks its !range and is poison; freeze makes it some value, which is masked to zero.
define i32 @frozen_count(i32 %set, i32 %keep) {
  %members = call i32 @llvm.ctpop.i32(i32 %set), !range !10
  %steady = freeze i32 %members
  %kept = and i32 %steady, %keep
  %out = add i32 %kept, 8
  ret i32 %out
}
define i32 @frozen_count.call() {
  %r = call i32 @frozen_count(i32 4095, i32 0)
  ret i32 %r
}
!10 = !{i32 0, i32 5}

; The bit count promises to be non-zero; a select shields the result when the mask is zero.
define i32 @guarded_count(i16 %mask) {
  %empty = icmp eq i16 %mask, 0
  %bits = call i16 @llvm.ctpop.i16(i16 %mask), !range !11
  %single = icmp eq i16 %bits, 1
  %simple = select i1 %empty, i1 true, i1 %single
  %out = select i1 %simple, i32 61, i32 12
  ret i32 %out
}
!11 = !{i16 1, i16 17}

; The noundef call sees only the chosen select arm; the other arm overflows to poison.
define i32 @noundef_arm(i32 %count, i32 %shift, i1 %valid) {
  %grown = shl i32 %count, %shift
  %size = select i1 %valid, i32 %grown, i32 5
  %out = call noundef i32 @llvm.umax.i32(i32 %size, i32 24)
  ret i32 %out
}

; Only the low byte of the rotate is used, so one operand may become a constant with the same low bits.
define i32 @rotate(i32 %seed) {
  %upper = shl i32 %seed, 12
  %word = add i32 %upper, 73733
  %turned = call i32 @llvm.fshl.i32(i32 %word, i32 %word, i32 4), !range !12
  %out = and i32 %turned, 255
  ret i32 %out
}
define i32 @rotate.call() {
  %r = call i32 @rotate(i32 589827)
  ret i32 %r
}
!12 = !{i32 1310720, i32 4194304}

; A !nonnull load without !noundef reads null, which is only poison, and the select ignores it.
@nonnull_local.fallback = global i32 14, align 4
define i32 @nonnull_local(ptr %given, i1 %present) {
  %local = alloca ptr, align 8
  store ptr %given, ptr %local, align 8
  %back = load ptr, ptr %local, align 8, !nonnull !13
  %at = select i1 %present, ptr %back, ptr @nonnull_local.fallback
  %out = load i32, ptr %at, align 4
  ret i32 %out
}
!13 = !{}

; The inner pointer is !dereferenceable only where the guard holds.
define i32 @guarded_chain(ptr align 8 dereferenceable(8) %holder, i1 %filled) {
entry:
  br i1 %filled, label %open, label %done
open:
  %item = load ptr, ptr %holder, align 8, !dereferenceable !14, !align !14
  %weight = load i32, ptr %item, align 4
  br label %done
done:
  %out = phi i32 [ %weight, %open ], [ -3, %entry ]
  ret i32 %out
}
!14 = !{i64 4}

; Only one arm loads with !invariant.group; the cell does change.
@one_arm_group.cell = global i32 6, align 4
@one_arm_group.log = global i32 0, align 4
define i32 @one_arm_group(ptr %p, i1 %frozen) {
entry:
  br i1 %frozen, label %fixed, label %moving
fixed:
  %a = load i32, ptr %p, align 4, !invariant.group !15
  store volatile i32 %a, ptr @one_arm_group.log, align 4
  ret i32 %a
moving:
  %b = load i32, ptr %p, align 4
  store i32 50, ptr %p, align 4
  %c = load i32, ptr %p, align 4, !invariant.group !15
  %sum = add i32 %b, %c
  ret i32 %sum
}
define i32 @one_arm_group.call() {
  %r = call i32 @one_arm_group(ptr @one_arm_group.cell, i1 false)
  ret i32 %r
}
!15 = !{}

; The load that replaces another must hold for the users of both.
define void @two_blocks(i1 %c, ptr %p) {
entry:
  %first = load i16, ptr %p, !range !{i16 3, i16 6}
  br i1 %c, label %side, label %join
side:
  call void @see(i16 %first)
  br label %join
join:
  %second = load i16, ptr %p, !range !{i16 20, i16 25}
  call void @see(i16 %second)
  ret void
}

; Both arms start with one load, and only one arm says that the cell never changes.
define i32 @one_arm_invariant(ptr %p, i1 %fixed) {
entry:
  br i1 %fixed, label %stays, label %changes
stays:
  %a = load i32, ptr %p, align 4, !invariant.load !{}, !noundef !{}
  ret i32 %a
changes:
  %b = load i32, ptr %p, align 4
  %next = add i32 %b, 1
  store i32 %next, ptr %p, align 4
  ret i32 %b
}

; Both arms end with one load and one store, and only one arm says that they do not overlap.
define i32 @one_arm_scoped(ptr %p, ptr %q, i1 %apart) {
entry:
  br i1 %apart, label %scoped, label %plain
scoped:
  store i32 1, ptr %p, align 4, !alias.scope !102
  %a = load i32, ptr %q, align 4, !noalias !102, !range !{i32 0, i32 4}
  br label %join
plain:
  store i32 2, ptr %p, align 4
  %b = load i32, ptr %q, align 4
  br label %join
join:
  %out = phi i32 [ %a, %scoped ], [ %b, %plain ]
  ret i32 %out
}
!100 = distinct !{!100}
!101 = distinct !{!101, !100}
!102 = !{!101}
