; A bank of 48 filters for each work-item: sums[k] is the sum over i of samples[i] * (gain * bands[k]).
;
; The 48 products gain * bands[k] are the same in every iteration. Hoisting them saves work, but keeps them in
; registers beside the 48 sums, which costs occupancy. The guard sees that, and undoes it:
;
;   wavelift report examples/filter_bank.ll --mcpu gfx942
;   wavelift report examples/filter_bank.ll --mcpu gfx942 --guard false

define amdgpu_kernel void @filter_bank(ptr addrspace(1) noalias %out, ptr addrspace(1) noalias %gains,
                                       ptr addrspace(1) noalias %samples, i32 %count, <48 x float> %bands) {
entry:
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %gain.address = getelementptr inbounds float, ptr addrspace(1) %gains, i32 %item
  %gain = load float, ptr addrspace(1) %gain.address
  %gain.first = insertelement <48 x float> poison, float %gain, i32 0
  %gain.all = shufflevector <48 x float> %gain.first, <48 x float> poison, <48 x i32> zeroinitializer
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %sums = phi <48 x float> [ zeroinitializer, %entry ], [ %sums.next, %loop ]
  %sample.address = getelementptr inbounds float, ptr addrspace(1) %samples, i32 %i
  %sample = load float, ptr addrspace(1) %sample.address
  %sample.first = insertelement <48 x float> poison, float %sample, i32 0
  %sample.all = shufflevector <48 x float> %sample.first, <48 x float> poison, <48 x i32> zeroinitializer
  %weights = fmul <48 x float> %gain.all, %bands
  %sums.next = call <48 x float> @llvm.fma.v48f32(<48 x float> %weights, <48 x float> %sample.all, <48 x float> %sums)
  %i.next = add nuw nsw i32 %i, 1
  %again = icmp slt i32 %i.next, %count
  br i1 %again, label %loop, label %exit

exit:
  %out.address = getelementptr inbounds [48 x float], ptr addrspace(1) %out, i32 %item
  store <48 x float> %sums.next, ptr addrspace(1) %out.address, align 16
  ret void
}
