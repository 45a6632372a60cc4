//! A window that slides over the axes of space.

/// How it slides, along each axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Window {
    pub(super) stride: Vec<usize>,
    pub(super) padding: Vec<usize>,
    pub(super) dilation: Vec<usize>,
}

/// One element of the window over one of the input. All are row-major positions in space.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tap {
    pub(super) input: usize,
    pub(super) window: usize,
    pub(super) output: usize,
}

impl Window {
    pub(super) fn new(axes: usize) -> Self {
        Self {
            stride: vec![1; axes],
            padding: vec![0; axes],
            dilation: vec![1; axes],
        }
    }

    /// The number of places along each axis that a window of `size` has in `input`.
    pub(super) fn output(&self, input: &[usize], size: &[usize]) -> Vec<usize> {
        let lists = [input, size, &self.padding, &self.dilation].map(<[usize]>::len);
        assert_eq!(lists, [self.stride.len(); 4], "the ranks differ");
        let places = |axis: usize| {
            let reach = self.dilation[axis] * (size[axis] - 1) + 1;
            let slack = (input[axis] + 2 * self.padding[axis]).checked_sub(reach);
            slack.expect("the window is larger than the input") / self.stride[axis] + 1
        };
        (0..input.len()).map(places).collect()
    }

    /// Every tap that is not in the padding. Those of one output are in row-major order.
    pub(super) fn taps(&self, input: &[usize], size: &[usize]) -> Vec<Tap> {
        let mut taps = vec![Tap {
            input: 0,
            window: 0,
            output: 0,
        }];
        for (axis, places) in self.output(input, size).into_iter().enumerate() {
            let mut longer = Vec::new();
            for tap in taps {
                for (place, offset) in
                    (0..places).flat_map(|p| (0..size[axis]).map(move |o| (p, o)))
                {
                    let padded = place * self.stride[axis] + offset * self.dilation[axis];
                    let inside = padded.checked_sub(self.padding[axis]);
                    longer.extend(inside.filter(|&at| at < input[axis]).map(|at| Tap {
                        input: tap.input * input[axis] + at,
                        window: tap.window * size[axis] + offset,
                        output: tap.output * places + place,
                    }));
                }
            }
            taps = longer;
        }
        taps
    }
}

/// The number of elements in one channel of one image.
pub(super) fn area(shape: &[usize]) -> usize {
    shape[2..].iter().product()
}
