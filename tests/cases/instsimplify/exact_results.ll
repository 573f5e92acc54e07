; Nothing is folded to a result that another machine or library may not give.
; ARGS: -passes=instsimplify
declare void @use(...)
declare double @sin(double)
declare double @cos(double)
declare double @log2(double)
declare double @pow(double, double)
declare float @powf(float, float)
declare i1 @llvm.is.fpclass.f80(x86_fp80, i32)

; CHECK-LABEL: @exact(
; CHECK: @use(double -0.000000e+00, double 1.000000e+00, double -3.000000e+00, double 2.430000e+02, double 6.250000e-02)
define void @exact() {
  %sin = call double @sin(double -0.0)
  %cos = call double @cos(double 0.0)
  %log = call double @log2(double 0.125)
  %power = call double @pow(double 3.0, double 5.0)
  %inverse = call double @pow(double 4.0, double -2.0)
  call void (...) @use(double %sin, double %cos, double %log, double %power, double %inverse)
  ret void
}

; CHECK-LABEL: @rounded(
; CHECK: @use(double %sin, double %log, double %power, double %inverse, float %narrow, double %pole)
define void @rounded() {
  %sin = call double @sin(double 0.5)
  %log = call double @log2(double 3.0)
  %power = call double @pow(double 3.0, double 40.0)
  %inverse = call double @pow(double 3.0, double -1.0)
  %narrow = call float @powf(float 3.0, float 20.0)
  %pole = call double @pow(double 0.0, double -1.0)
  call void (...) @use(double %sin, double %log, double %power, double %inverse, float %narrow, double %pole)
  ret void
}

; CHECK-LABEL: @x87(
; CHECK: @use(i1 true, i1 %unnormal, i1 %pseudo_denormal, i1 %pseudo_infinity)
define void @x87() {
  %one = call i1 @llvm.is.fpclass.f80(x86_fp80 0xK3FFF8000000000000000, i32 256)
  %unnormal = call i1 @llvm.is.fpclass.f80(x86_fp80 0xK3FFF4000000000000000, i32 256)
  %pseudo_denormal = call i1 @llvm.is.fpclass.f80(x86_fp80 0xK00008000000000000001, i32 256)
  %pseudo_infinity = call i1 @llvm.is.fpclass.f80(x86_fp80 0xK7FFF0000000000000000, i32 512)
  call void (...) @use(i1 %one, i1 %unnormal, i1 %pseudo_denormal, i1 %pseudo_infinity)
  ret void
}
