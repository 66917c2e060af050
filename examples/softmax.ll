; The softmax of each row of 256 floats. Workgroups have 64 work-items, and take two rows.
;
; A row belongs to 32 lanes of one wave, which find its maximum and its sum by exchanging registers.
define amdgpu_kernel void @softmax(ptr addrspace(1) noalias %y, ptr addrspace(1) noalias readonly %x) #0 {
entry:
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group.start = shl nuw i32 %group, 6
  %i = add nuw i32 %group.start, %item
  %index = zext i32 %i to i64
  %x.address = getelementptr inbounds <8 x float>, ptr addrspace(1) %x, i64 %index
  %values = load <8 x float>, ptr addrspace(1) %x.address

  %lane.low = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %lane = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %lane.low)
  %lane.byte = shl i32 %lane, 2
  %partner.16 = xor i32 %lane.byte, 64
  %partner.8 = xor i32 %lane.byte, 32
  %partner.4 = xor i32 %lane.byte, 16
  %partner.2 = xor i32 %lane.byte, 8
  %partner.1 = xor i32 %lane.byte, 4

  %own.peak = call float @llvm.vector.reduce.fmax.v8f32(<8 x float> %values)
  %peak.16.own = bitcast float %own.peak to i32
  %peak.16.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %partner.16, i32 %peak.16.own)
  %peak.16.other = bitcast i32 %peak.16.bits to float
  %peak.16 = call float @llvm.maxnum.f32(float %own.peak, float %peak.16.other)
  %peak.8.own = bitcast float %peak.16 to i32
  %peak.8.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %partner.8, i32 %peak.8.own)
  %peak.8.other = bitcast i32 %peak.8.bits to float
  %peak.8 = call float @llvm.maxnum.f32(float %peak.16, float %peak.8.other)
  %peak.4.own = bitcast float %peak.8 to i32
  %peak.4.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %partner.4, i32 %peak.4.own)
  %peak.4.other = bitcast i32 %peak.4.bits to float
  %peak.4 = call float @llvm.maxnum.f32(float %peak.8, float %peak.4.other)
  %peak.2.own = bitcast float %peak.4 to i32
  %peak.2.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %partner.2, i32 %peak.2.own)
  %peak.2.other = bitcast i32 %peak.2.bits to float
  %peak.2 = call float @llvm.maxnum.f32(float %peak.4, float %peak.2.other)
  %peak.1.own = bitcast float %peak.2 to i32
  %peak.1.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %partner.1, i32 %peak.1.own)
  %peak.1.other = bitcast i32 %peak.1.bits to float
  %peak = call float @llvm.maxnum.f32(float %peak.2, float %peak.1.other)
  %peak.first = insertelement <8 x float> poison, float %peak, i32 0
  %peak.all = shufflevector <8 x float> %peak.first, <8 x float> poison, <8 x i32> zeroinitializer
  %shifted = fsub <8 x float> %values, %peak.all
  %weights = call <8 x float> @llvm.exp.v8f32(<8 x float> %shifted)

  %own.sum = call reassoc float @llvm.vector.reduce.fadd.v8f32(float -0.0, <8 x float> %weights)
  %sum.16.own = bitcast float %own.sum to i32
  %sum.16.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %partner.16, i32 %sum.16.own)
  %sum.16.other = bitcast i32 %sum.16.bits to float
  %sum.16 = fadd float %own.sum, %sum.16.other
  %sum.8.own = bitcast float %sum.16 to i32
  %sum.8.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %partner.8, i32 %sum.8.own)
  %sum.8.other = bitcast i32 %sum.8.bits to float
  %sum.8 = fadd float %sum.16, %sum.8.other
  %sum.4.own = bitcast float %sum.8 to i32
  %sum.4.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %partner.4, i32 %sum.4.own)
  %sum.4.other = bitcast i32 %sum.4.bits to float
  %sum.4 = fadd float %sum.8, %sum.4.other
  %sum.2.own = bitcast float %sum.4 to i32
  %sum.2.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %partner.2, i32 %sum.2.own)
  %sum.2.other = bitcast i32 %sum.2.bits to float
  %sum.2 = fadd float %sum.4, %sum.2.other
  %sum.1.own = bitcast float %sum.2 to i32
  %sum.1.bits = call i32 @llvm.amdgcn.ds.bpermute(i32 %partner.1, i32 %sum.1.own)
  %sum.1.other = bitcast i32 %sum.1.bits to float
  %sum = fadd float %sum.2, %sum.1.other
  %scale = fdiv float 1.0, %sum
  %scale.first = insertelement <8 x float> poison, float %scale, i32 0
  %scale.all = shufflevector <8 x float> %scale.first, <8 x float> poison, <8 x i32> zeroinitializer
  %shares = fmul <8 x float> %weights, %scale.all

  %y.address = getelementptr inbounds <8 x float>, ptr addrspace(1) %y, i64 %index
  store <8 x float> %shares, ptr addrspace(1) %y.address
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="64,64" }
